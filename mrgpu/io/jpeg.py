"""Strict JPEG decoding. Pillow hides libjpeg's warnings, and returns a cut picture as if whole."""

import re

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile
from PIL.MpoImagePlugin import MpoImageFile

from mrgpu.errors import UnreadableImageError

_END = b"\xff\xd9"
# Cameras and phones write these into the headers of sound files.
_HEADER_QUIRK = re.compile(
    r"Invalid SOS parameters|unknown JFIF revision|Unknown Adobe color|bad ICC marker"
    r"|extraneous bytes before marker 0x(?!d[0-9])"
)
_PADDING = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_READ_AHEAD = 16  # bytes of padding that libjpeg may take in before it counts the rest
_GAIN_MAP = re.compile(rb"hdrgm|gain-?map|iso:ts:21496", re.IGNORECASE)


def decode_jpeg(stream: bytes, size: tuple[int, int]) -> NDArray[np.uint8]:
    """RGB as stored, at `size` (width, height): the true one, or a half, quarter or eighth."""
    try:
        return _decode(stream, size, strict=True)
    except ValueError as error:
        problem = str(error)
    # libjpeg reports only its first warning. If that one is harmless, a cut shows as plain grey.
    if _HEADER_QUIRK.search(problem) or _is_padding(stream, problem):
        if ((pixels := _decode(stream, size, strict=False))[-1, -1] != 128).any():
            return pixels
        problem = "its last rows are missing"
    raise UnreadableImageError(f"the JPEG is truncated or damaged: {problem}")


def has_more_pictures(image: JpegImageFile) -> bool:
    """Beside the previews, depth maps and gain maps that cameras and phones add."""
    if not isinstance(image, MpoImageFile):
        return False
    longest, more = max(image.size), False
    for index, entry in list(enumerate(image.mpinfo[0xB002]))[1:]:
        kind = entry["Attribute"]["MPType"]
        if "Thumbnail" in kind:
            continue
        try:
            image.seek(index)
        except (ValueError, SyntaxError, OSError):  # Editors drop it, and leave its entry.
            continue
        is_map = image.mode == "L" or any(_GAIN_MAP.search(data) for _, data in image.applist)
        more |= "Multi-Frame" in kind or not (is_map or 2 * max(image.size) <= longest + 1)
    return more


def _decode(stream: bytes, size: tuple[int, int], strict: bool) -> NDArray[np.uint8]:
    pixels = simplejpeg.decode_jpeg(stream, min_width=size[0], min_height=size[1], strict=strict)
    return np.asarray(pixels, np.uint8)


def _is_padding(stream: bytes, problem: str) -> bool:
    """Zeros before the end marker, unless they stand in for lost data and were decoded."""
    if not (found := _PADDING.search(problem)):
        return False
    ending = bytes(int(found[1])) + _END
    return ending in stream and bytes(_READ_AHEAD) + ending not in stream
