"""Maps that are made by screening a file again, so that many findings can be kept in memory."""

import hashlib
import io
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from mrgpu.core.finding import Maps, Plane
from mrgpu.errors import MrgpuError
from mrgpu.io.images import Source

Screen = Callable[[Source], Maps]


class LaterMaps:
    """Makes the maps of many files, and remembers the last file's.

    `screen` gives a photograph's maps. A pickled copy calls `open_screen` to get its own, when a
    map is first looked up.
    """

    def __init__(self, screen: Screen | None, open_screen: Callable[[], Screen]) -> None:
        self._screen, self._open_screen = screen, open_screen
        # After unpickling there may be one of these for each finding, so they share a cache.
        self._maps = lru_cache(maxsize=1)(_maps) if screen else _shared_maps

    def of(self, file: Path, digest: str, names: Iterable[str]) -> Maps:
        """`digest` is the SHA-256 that the file had when it was screened."""
        return Maps({name: partial(self.make, file.absolute(), digest, name) for name in names})

    def make(self, file: Path, digest: str, name: str) -> Plane:
        try:
            content = file.read_bytes()
        except OSError as error:
            raise MrgpuError(f"cannot read {file} again for its map: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != digest:
            raise MrgpuError(f"{file} has changed since it was screened: screen it again")
        return self._maps(self._screen or self._open_screen(), content)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return LaterMaps, (None, self._open_screen)


def _maps(screen: Screen, content: bytes) -> Maps:
    return screen(io.BytesIO(content))


_shared_maps = lru_cache(maxsize=1)(_maps)
