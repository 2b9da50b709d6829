"""Strict JPEG decoding. Pillow hides libjpeg's warnings, and returns a cut picture as if whole."""

import re

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile
from PIL.MpoImagePlugin import MpoImageFile

from mrgpu.errors import UnreadableImageError

_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")  # of a segment that states its length
_SEQUENTIAL, _SCAN, _JFIF, _ADOBE = (0xC0, 0xC1), 0xDA, 0xE0, 0xEE
_PADDING = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_READ_AHEAD = 16  # bytes of padding that libjpeg may take in before it counts the rest
_GAIN_MAP = re.compile(rb"hdrgm|gain-?map|iso:ts:21496", re.IGNORECASE)


def decode_jpeg(stream: bytes, size: tuple[int, int]) -> NDArray[np.uint8]:
    """RGB as stored, at `size` (width, height): the true one, or a half, quarter or eighth."""
    stream = _with_plain_header(stream)
    try:
        try:
            return _decode(stream, size)
        except ValueError as error:  # Only decoding tells padding from the zeros of a black edge.
            if not (padding := _padding(stream, str(error))):
                raise
            return _decode(stream.replace(padding + _END, _END), size)
    except ValueError as error:
        raise UnreadableImageError(f"the JPEG is truncated or damaged: {error}") from error


def has_more_pictures(image: JpegImageFile) -> bool:
    """Beside the previews, depth maps and gain maps that cameras and phones add."""
    if not isinstance(image, MpoImageFile) or not image.mpinfo:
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


def _decode(stream: bytes, size: tuple[int, int]) -> NDArray[np.uint8]:
    pixels = simplejpeg.decode_jpeg(stream, min_width=size[0], min_height=size[1], strict=True)
    return np.asarray(pixels, np.uint8)


def _with_plain_header(stream: bytes) -> bytes:
    """Without the harmless mistakes of cameras and phones, at which the strict mode would stop."""
    parts, end, is_sequential = [stream[:2]], 2, False
    while marker := _MARKER.search(stream, end):
        end = marker.end() + int.from_bytes(stream[marker.end() : marker.end() + 2])
        code, segment = marker[0][1], stream[marker.start() : end]
        is_sequential |= code in _SEQUENTIAL
        if code == _JFIF and segment[4:9] == b"JFIF\0":
            parts.append(segment[:9] + b"\1" + segment[10:])  # the only version
        elif code == _SCAN:
            parts.append(segment[:-3] + b"\0\x3f\0" if is_sequential else segment)  # all of it
            break
        elif code < _JFIF or code == _ADOBE:  # The others are notes.
            parts.append(segment)
    return b"".join([*parts, memoryview(stream)[end:]])


def _padding(stream: bytes, problem: str) -> bytes:
    """Zeros before the end marker, unless they stand in for lost data and were decoded."""
    zeros = bytes(int(found[1]) if (found := _PADDING.search(problem)) else 0)
    were_decoded = bytes(_READ_AHEAD) + zeros + _END in stream
    return zeros if zeros + _END in stream and not were_decoded else b""
