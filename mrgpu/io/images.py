"""Decoding photographs into upright 8-bit RGB, and masks into booleans.

Pillow reads every header and all 8-bit pixels. It would cut deeper color to its top 8 bits, which
leaves 4 bits of a 12-bit photograph, so OpenCV decodes those files. pydicom decodes DICOM.
"""

import os
import stat
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import (
    ExifTags,
    Image,
    ImageFile,
    ImageOps,
    ImageSequence,
    TiffImagePlugin,
    UnidentifiedImageError,
)

from mrgpu.errors import MrgpuError, UnreadableImageError
from mrgpu.io import dicom

Source = str | os.PathLike[str] | NDArray[Any]
"""A path, or an RGB array of shape (height, width, 3)."""

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "JPEG2000", "GIF")
MAX_PIXELS = 200_000_000

_THUMBNAIL = 256  # pixels. A larger TIFF page is one only if its type says "reduced".
_TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, struct.error, cv2.error)

# Pillow's own limit is lower than ours, and has no setting but this one.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class Photograph:
    """`pixels` is uint8 RGB. It is smaller than `shape`, the true (height, width), if reduced."""

    pixels: NDArray[np.uint8]
    shape: tuple[int, int]


def read_photograph(source: Source, enough: int | None = None) -> Photograph:
    """Decode `source`. A JPEG may be reduced while both sides keep `enough` pixels."""
    if isinstance(source, np.ndarray):
        return Photograph(_checked(source), source.shape[:2])
    with _explained():
        path = Path(source)
        if not stat.S_ISREG(path.stat().st_mode):  # Opening a pipe would wait forever.
            raise UnreadableImageError("not a file, or a folder that cannot be listed")
        if dicom.is_dicom(path):
            header = dicom.read_header(path)
            _check_size(header.get("Columns") or 0, header.get("Rows") or 0)
            if (frames := header.get("NumberOfFrames") or 1) != 1:
                raise UnreadableImageError(f"a DICOM series of {frames} frames, not one photograph")
            pixels = _as_rgb(dicom.read_pixels(path))
            return Photograph(pixels, pixels.shape[:2])
        with _open(path) as image:
            width, height = image.size
            if enough:
                image.draft("RGB", (enough, enough))
            reduced = image.size != (width, height)
            if reduced and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
                width, height = height, width
            pixels = _as_rgb(_decode(path, image))
            return Photograph(pixels, (height, width) if reduced else pixels.shape[:2])


def read_mask(path: str | os.PathLike[str], shape: tuple[int, int]) -> NDArray[np.bool_]:
    """True wherever something is drawn on a black or transparent background.

    `shape` is the (height, width) of the photograph, upright.
    """
    try:
        with _explained(), _open(Path(path)) as image:
            marked = _marked(np.atleast_3d(_decode(Path(path), image)), image)
    except UnreadableImageError as error:
        raise MrgpuError(f"cannot read the mask {path}: {error}") from error
    if marked.shape != tuple(shape):
        raise MrgpuError(
            f"the mask {path} is {marked.shape[1]}x{marked.shape[0]}, "
            f"but its photograph is {shape[1]}x{shape[0]}"
        )
    return marked


def _marked(samples: NDArray[Any], image: Image.Image) -> NDArray[np.bool_]:
    colors = samples[..., :3]
    level = colors[..., 0] if colors.shape[2] == 1 else _brightest(colors)
    # Lossy compression leaves faint ripples around each mark.
    marked: NDArray[np.bool_] = level > (level.max() // 2 if image.format == "JPEG" else 0)
    if samples.shape[2] == 4 and not (visible := samples[..., 3] > 0).all():
        marked &= visible
        return marked if marked.any() else visible  # drawn in black
    if image.mode == "P" and (marked.all() or not marked.any()):
        return np.asarray(np.asarray(image) != 0)  # Classes, with no black to mark the background.
    if marked.all() and (colors != colors[0, 0]).any():
        raise UnreadableImageError("its background is neither black nor transparent")
    return marked


def _brightest(colors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.maximum(np.maximum(colors[..., 0], colors[..., 1]), colors[..., 2]))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise UnreadableImageError(
            "empty, damaged, or not JPEG, PNG, TIFF, BMP, WebP, PPM or DICOM"
        ) from error
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(_TOO_LARGE) from error
    except _DAMAGE as error:
        raise UnreadableImageError(getattr(error, "strerror", None) or str(error)) from error


@contextmanager
def _open(path: Path) -> Iterator[ImageFile.ImageFile]:
    with Image.open(path, formats=FORMATS) as image:
        _check_size(*image.size)
        if _has_more_pictures(image):
            raise UnreadableImageError("it holds several pictures: save each as a file of its own")
        yield image


def _has_more_pictures(image: ImageFile.ImageFile) -> bool:
    """Beside thumbnails, which cameras add to TIFF and JPEG files."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return True
    try:
        more = any(
            max(page.size) > _THUMBNAIL
            and not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
            for page in islice(ImageSequence.Iterator(image), 1, None)
        )
    except (TypeError, KeyError) as error:
        raise UnreadableImageError("a page after the first is damaged") from error
    image.seek(0)
    return more


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(f"{width}x{height} is {_TOO_LARGE}")


def _decode(path: Path, image: ImageFile.ImageFile) -> NDArray[Any]:
    """Upright grey, RGB or RGBA samples, at their full depth."""
    if _is_deep_color(image):
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        flags = cv2.IMREAD_UNCHANGED if image.has_transparency_data else flags
        samples = cv2.imdecode(np.fromfile(path, np.uint8), flags)
        if samples is None:
            raise UnreadableImageError("the file is truncated or damaged")
        return cv2.cvtColor(
            samples, cv2.COLOR_BGRA2RGBA if samples.shape[2] == 4 else cv2.COLOR_BGR2RGB
        )
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        return np.asarray(image)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _is_deep_color(image: ImageFile.ImageFile) -> bool:
    if len(image.getbands()) == 1:
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return bool(np.max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, 1)) > 8)
    if image.format == "PPM":  # Pillow passes the largest value on only where it is not 255.
        return isinstance(layout := image.tile[0].args, tuple) and layout[-1] > 255
    return image.format == "PNG" and ";16" in str(image.tile[0].args)


def _as_rgb(samples: NDArray[Any]) -> NDArray[np.uint8]:
    if samples.ndim == 2:
        return np.dstack([_as_bytes(samples)] * 3)
    pixels = np.ascontiguousarray(_as_bytes(samples[..., :3]))
    if samples.shape[2] == 4 and samples[..., 3].any():
        pixels[samples[..., 3] == 0] = 0  # What lies under a transparent surround is arbitrary.
    return pixels


def _as_bytes(samples: NDArray[Any]) -> NDArray[Any]:
    """Scale by the sensor's depth, which files seldom state: the least that holds every sample."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype != np.uint16:
        samples = np.nan_to_num(samples.astype(np.float32))
    peak = float(samples.max())
    white = next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits), peak)
    return cv2.convertScaleAbs(samples, alpha=255 / white)


def _checked(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.ndim != 3 or array.shape[2] != 3 or array.dtype != np.uint8 or array.size == 0:
        raise UnreadableImageError(
            f"expected uint8 RGB of shape (height, width, 3), got {array.dtype} {array.shape}"
        )
    _check_size(array.shape[1], array.shape[0])
    return np.ascontiguousarray(array)
