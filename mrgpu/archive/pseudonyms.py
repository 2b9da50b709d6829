"""The secret behind DICOM pseudonyms. It stays out of the results, which get passed around."""

import hashlib
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock

from mrgpu.archive.ledger import Ledger
from mrgpu.errors import LedgerError, MrgpuError


def pseudonym_key(ledger: Ledger, key_file: Path | None) -> bytes:
    """The key in `key_file`, or else the user's own. One ledger never mixes two."""
    path = key_file or platformdirs.user_config_path("mrgpu") / "pseudonym.key"
    if not key_file:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists() or not path.stat().st_size:
                path.touch(mode=0o600)
                path.write_text(secrets.token_hex(32))
    if len(key := path.read_bytes().strip()) < 16:
        raise MrgpuError(f"the key in {path} is too short to keep a secret: use 16 characters")
    fingerprint = hashlib.sha256(key).hexdigest()
    if ledger.fact("pseudonym key") not in (None, fingerprint):
        raise LedgerError(
            f"the pseudonyms in {ledger.out} were made with another key than {path}: "
            "give that one as --key-file, or choose another --out"
        )
    ledger.set_fact("pseudonym key", fingerprint)
    return key
