"""Writing files whole, and telling whether a photograph is still the one that was screened."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrgpu.core.identity import Entry


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".part")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_unchanged(entry: Entry) -> bool:
    try:
        return digest_of(entry.file) == entry.digest
    except OSError:
        return False
