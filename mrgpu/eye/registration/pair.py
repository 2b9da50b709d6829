"""Registering one photograph to another."""

import os

from mrgpu.core.parallel import ordered_map
from mrgpu.errors import UngradableError, UnreadableImageError
from mrgpu.eye.registration.fitting import align
from mrgpu.eye.registration.matching import RegistrationError, match_sketches
from mrgpu.eye.registration.sketch import Sketch, make_sketch
from mrgpu.eye.warp import Warp
from mrgpu.io.images import Source
from mrgpu.retina.frame import read_view

__all__ = ["RegistrationError", "register"]


def register(fixed: Source, moving: Source) -> Warp:
    """The warp from the pixels of `moving` to those of `fixed`: files or uint8 RGB arrays.

    `register(fixed, moving).apply(points)` takes (n, 2) x, y. Raises `RegistrationError`, with the
    reason, unless the vessels of both agree, and `UnreadableImageError` for a bad file.
    """
    first, second = ordered_map(_sketch, (("fixed", fixed), ("moving", moving)), threads=2)
    try:
        match = match_sketches(first, second)
    except RegistrationError as error:
        raise RegistrationError(f"the photographs cannot be registered: {error}") from None
    return align({0: first.unmoved(), 1: second.unmoved()}, {(0, 1): match}, anchor=0)[1]


def _sketch(photograph: tuple[str, Source]) -> Sketch:
    role, source = photograph
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else f"the {role} photograph"
    try:
        return make_sketch(read_view(source))
    except UngradableError as error:
        raise RegistrationError(f"{name} cannot be registered: {error}") from None
    except UnreadableImageError as error:
        raise UnreadableImageError(f"{name}: {error}") from None
