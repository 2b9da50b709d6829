"""Writing files whole, and telling whether a photograph is still the one that was screened."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrgpu.identity import Entry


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


def is_unchanged(entry: Entry) -> bool:
    try:
        with entry.file.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == entry.digest
    except OSError:
        return False
