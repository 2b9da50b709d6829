"""Finding the photographs again after a project was moved or copied together with its results."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mrgpu.core.files import digest_of

_Parts = tuple[str, ...]


class Moves:
    """Where folders went, as a few `samples` show: each a file as stored, its size and its digest.

    Unless the results folder `out` has `moved`, only samples that are gone are looked for.
    """

    def __init__(self, out: Path, samples: Iterable[tuple[bytes, int, str]], moved: bool) -> None:
        self._folders: dict[_Parts, Path] = {}
        for stored, size, digest in samples:
            if (moved or not os.path.lexists(stored)) and not self._target(stored):
                self._learn(out, stored, size, digest)

    def __bool__(self) -> bool:
        return bool(self._folders)

    def locate(self, stored: bytes) -> Path:
        return self._target(stored) or Path(os.fsdecode(stored))

    def _target(self, stored: bytes) -> Path | None:
        parts = _parts(stored) if self._folders else ()
        for old, new in self._folders.items():
            if parts[: len(old)] == old and os.path.lexists(to := new.joinpath(*parts[len(old) :])):
                return to
        return None

    def _learn(self, out: Path, stored: bytes, size: int, digest: str) -> None:
        """The copy nearest to the results wins, since the original project may still be there."""
        parts = _parts(stored)
        for folder in (out, *out.parents):
            for cut in range(1, len(parts)):
                file = folder.joinpath(*parts[cut:])
                with suppress(OSError, ValueError):
                    if file.stat().st_size != size:
                        continue
                    if file.parts == parts:
                        return
                    if digest_of(file) == digest:
                        self._folders[parts[:cut]] = folder
                        return


def _parts(stored: bytes) -> _Parts:
    """A project may have come from another operating system."""
    text = os.fsdecode(stored)
    return Path(text.replace("\\", "/") if re.match(r"\w:\\|\\\\", text) else text).parts
