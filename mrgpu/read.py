"""Decoding photographs into upright 8-bit RGB."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from mrgpu.errors import UnreadableImageError

Source = str | os.PathLike[str] | NDArray[Any]
"""A path, or an RGB array of shape (height, width, 3)."""

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"})


@dataclass(frozen=True)
class Photograph:
    """`pixels` is uint8 RGB. It is smaller than `shape`, the true (height, width), if reduced."""

    pixels: NDArray[np.uint8]
    shape: tuple[int, int]


def read_photograph(source: Source, enough: int | None = None) -> Photograph:
    """Decode `source`. A JPEG may be reduced while both sides keep `enough` pixels."""
    if isinstance(source, np.ndarray):
        return Photograph(_checked(source), source.shape[:2])
    try:
        with Image.open(source) as image:
            width, height = image.size
            if image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
                width, height = height, width
            if enough:
                image.draft("RGB", (enough, enough))
            ImageOps.exif_transpose(image, in_place=True)
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not an image in a known format, or empty") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadableImageError(getattr(error, "strerror", None) or str(error)) from error
    return Photograph(pixels, (height, width))


def _checked(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.ndim != 3 or array.shape[2] != 3 or array.dtype != np.uint8 or array.size == 0:
        raise UnreadableImageError(
            f"expected uint8 RGB of shape (height, width, 3), got {array.dtype} {array.shape}"
        )
    return np.ascontiguousarray(array)
