"""Decoding photographs into upright 8-bit RGB, and masks into booleans.

Each format has one decoder: libjpeg-turbo in its strict mode for JPEG, tifffile for TIFF, pydicom
for DICOM, and Pillow for the rest. Pillow would cut deep color to its top 8 bits, which leaves
4 bits of a 12-bit photograph, so OpenCV decodes those files.
"""

import io
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from mrgpu.errors import MrgpuError, UnreadableImageError
from mrgpu.io import dicom, jpeg
from mrgpu.io.depth import as_bytes
from mrgpu.io.formats import UNSUPPORTED, format_of

MAX_PIXELS = 200_000_000

_TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
_UNKNOWN = "empty, damaged, or not JPEG, PNG, TIFF, BMP, WebP, PPM, JPEG 2000 or DICOM"
_SEVERAL = "it holds several pictures: save each as a file of its own"
# For each EXIF orientation: whether to swap the axes, and then OpenCV's code for the flip.
_TO_UPRIGHT = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}

# Pillow's own limit is lower than ours, and has no setting but this one.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class Photograph:
    """`pixels` is uint8 RGB. It is smaller than `shape`, the true (height, width), if reduced.

    `field_degrees` is the field of view that the file states. `source` is what was decoded.
    """

    pixels: NDArray[np.uint8]
    shape: tuple[int, int]
    field_degrees: float | None
    source: "Source" = field(repr=False)


Source = str | os.PathLike[str] | IO[bytes] | Image.Image | NDArray[Any] | Photograph
"""A path, a binary file, a PIL image, or a uint8 RGB array of shape (height, width, 3)."""


@dataclass(frozen=True)
class _Decoded:
    """Upright grey, RGB or RGBA `samples` at their full depth, and a palette's `indices`."""

    samples: NDArray[Any]
    unreduced_shape: tuple[int, int] | None = None
    field_degrees: float | None = None
    is_lossy: bool = False
    indices: NDArray[Any] | None = None


def read_photograph(source: Source, enough: int | None = None) -> Photograph:
    """Decode `source`. A JPEG may be reduced while both sides keep `enough` pixels.

    Raises `UnreadableImageError`, or `UngradableError` if a DICOM header rules out true color.
    """
    if isinstance(source, Photograph):
        decoded_shape = source.pixels.shape[:2]
        is_enough = decoded_shape == source.shape or (enough and min(decoded_shape) >= enough)
        return source if is_enough else read_photograph(source.source, enough)
    if isinstance(source, np.ndarray):
        return Photograph(_checked(source), source.shape[:2], None, source)
    source = detached(source)
    with _explained():
        if isinstance(source, Image.Image):
            _check_size(*source.size)
            decoded = _decode_image(source)
        else:
            with _opened(source) as (file, suffix):
                decoded = _decode_file(file, suffix, enough)
        pixels = _as_rgb(decoded.samples)
    shape = decoded.unreduced_shape or pixels.shape[:2]
    return Photograph(pixels, shape, decoded.field_degrees, source)


def detached(source: Source) -> Source:
    """`source` in a form that can be read again, on any thread, after its owner has closed it."""
    if isinstance(source, str | os.PathLike | np.ndarray | Photograph | _Copy):
        return source
    if not isinstance(source, Image.Image) and not hasattr(source, "read"):
        raise TypeError(
            f"expected a path, a binary file, a PIL image or an array, got {type(source).__name__}"
        )
    if isinstance(source, io.TextIOBase):
        raise TypeError('expected a binary file: open it with "rb"')
    with _explained():
        if not isinstance(source, Image.Image):
            return _Copy(source, name_of(source))
        if _is_untouched(source):  # Its file can be checked for damage, and has its full depth.
            return _Copy(source.fp, name_of(source))  # type: ignore[attr-defined]
        _check_size(*source.size)
        source.load()
        copy = source.copy()
        copy.filename = name_of(source)  # type: ignore[attr-defined]
        return copy


def name_of(source: Source) -> str:
    """The path of the file that `source` is or came from, or "" if there is none."""
    if isinstance(source, Photograph):
        return name_of(source.source)
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "filename", None) or getattr(source, "name", "")
    return os.fspath(name) if isinstance(name, str | os.PathLike) else ""


def read_mask(
    path: str | os.PathLike[str], shape: tuple[int, int] | None = None
) -> NDArray[np.bool_]:
    """True wherever something is drawn on a black or transparent background.

    `shape` is the (height, width) of the photograph, upright, which the mask must have.
    """
    try:
        with _explained(), _opened(path) as (file, suffix):
            marked = _marked(_decode_file(file, suffix, None))
    except UnreadableImageError as error:
        raise MrgpuError(f"cannot read the mask {path}: {error}") from error
    if shape and marked.shape != tuple(shape):
        raise MrgpuError(
            f"the mask {path} is {marked.shape[1]}x{marked.shape[0]}, "
            f"but its photograph is {shape[1]}x{shape[0]}"
        )
    return marked


def _marked(decoded: _Decoded) -> NDArray[np.bool_]:
    samples = np.atleast_3d(decoded.samples)
    colors = samples[..., :3]
    level = colors[..., 0] if colors.shape[2] == 1 else _brightest(colors)
    # Lossy compression leaves faint ripples around each mark.
    marked: NDArray[np.bool_] = level > (level.max() // 2 if decoded.is_lossy else 0)
    if samples.shape[2] == 4 and not (visible := samples[..., 3] > 0).all():
        marked &= visible
        return marked if marked.any() else visible  # drawn in black
    if decoded.indices is not None and (marked.all() or not marked.any()):
        return np.asarray(decoded.indices != 0)  # Classes, with no black to mark the background.
    if marked.all() and (colors != colors[0, 0]).any():
        raise UnreadableImageError("its background is neither black nor transparent")
    return marked


def _brightest(colors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.maximum(np.maximum(colors[..., 0], colors[..., 1]), colors[..., 2]))


class _Copy(io.BytesIO):
    """A binary file's whole content, wherever its position was."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        if getattr(file, "seekable", bool)():
            file.seek(0)
        super().__init__(file.read())
        self.name = name


def _is_untouched(image: Image.Image) -> bool:
    """Whether it is just as `Image.open` returned it, from a file with one picture."""
    return (
        isinstance(image, ImageFile.ImageFile)
        and bool(image.tile and image.fp and not image.decoderconfig)
        and image.format in ("JPEG", "PNG", "TIFF", "PPM", "JPEG2000")
        and not getattr(image, "is_animated", False)
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (MrgpuError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImageError(_UNKNOWN) from error
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(_TOO_LARGE) from error
    except Exception as error:  # Each decoder has its own kinds.
        problem = getattr(error, "strerror", None) or f"cannot be decoded: {error}"
        raise UnreadableImageError(problem) from error


@contextmanager
def _opened(source: Any) -> Iterator[tuple[IO[bytes], str]]:
    """A binary file at its start, and its suffix."""
    path = Path(name_of(source))
    if isinstance(source, _Copy):
        yield io.BytesIO(source.getvalue()), path.suffix
        return
    if not stat.S_ISREG(path.stat().st_mode):  # Opening a pipe would wait forever.
        raise UnreadableImageError("not a file, or a folder that cannot be listed")
    with path.open("rb") as file:
        yield file, path.suffix


def _decode_file(file: IO[bytes], suffix: str, enough: int | None) -> _Decoded:
    kind = format_of(head := file.read(dicom.HEAD), suffix)
    file.seek(0)
    if not (kind and head):
        raise UnreadableImageError(_UNKNOWN)
    if kind in UNSUPPORTED:
        raise UnreadableImageError(f"{kind} files are not supported: export a TIFF or JPEG")
    if kind == "DICOM":
        return _decode_dicom(file)
    if kind == "TIFF":
        return _decode_tiff(file)
    image = Image.open(file, formats=[kind])
    _check_size(*image.size)
    if isinstance(image, JpegImageFile):
        return _decode_jpeg(file, image, enough)
    if getattr(image, "is_animated", False):
        raise UnreadableImageError(_SEVERAL)
    if _is_deep_color(image):
        return _decode_deep_color(file, image)
    if kind == "PNG":
        image.verify()  # Decoding alone skips the checksums.
        image = Image.open(file, formats=[kind])
    return _decode_image(image)


def _decode_jpeg(file: IO[bytes], image: JpegImageFile, enough: int | None) -> _Decoded:
    (width, height), orientation = image.size, _orientation(image)
    if jpeg.has_more_pictures(image):
        raise UnreadableImageError(_SEVERAL)
    shrink = next((n for n in (8, 4, 2) if enough and min(width, height) // enough >= n), 1)
    size = (-(-width // shrink), -(-height // shrink))
    samples = _upright(jpeg.decode_jpeg(_content(file), size), orientation)
    shape = (width, height) if orientation in (5, 6, 7, 8) else (height, width)
    return _Decoded(samples, shape, is_lossy=True)


def _decode_dicom(file: IO[bytes]) -> _Decoded:
    header = dicom.read_dataset(file)
    if kind := dicom.other_kind(header):
        raise UnreadableImageError(f"not a photograph: the DICOM file holds {kind}")
    _check_size(header.get("Columns") or 0, header.get("Rows") or 0)
    if (frames := header.get("NumberOfFrames") or 1) != 1:
        raise UnreadableImageError(f"a DICOM series of {frames} frames, not one photograph")
    dicom.check_true_color(header)
    return _Decoded(dicom.read_pixels(file), field_degrees=dicom.field_degrees(header))


def _decode_tiff(file: IO[bytes]) -> _Decoded:
    from mrgpu.io import tiff

    with tiff.pictures_in(file) as (page, *others):
        _check_size(page.imagewidth, page.imagelength)
        if others or page.imagedepth > 1:
            raise UnreadableImageError(_SEVERAL)
        if tiff.is_plain(page):
            return _Decoded(_upright(tiff.decode_page(page), page.tags.valueof("Orientation")))
    image = Image.open(file, formats=["TIFF"])
    image.seek(page.index)
    return _decode_image(image)


def _decode_deep_color(file: IO[bytes], image: Image.Image) -> _Decoded:
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    flags = cv2.IMREAD_UNCHANGED if image.has_transparency_data else flags
    samples = cv2.imdecode(np.frombuffer(_content(file), np.uint8), flags)
    if samples is None:
        raise UnreadableImageError("the file is truncated or damaged")
    order = cv2.COLOR_BGRA2RGBA if samples.shape[2] == 4 else cv2.COLOR_BGR2RGB
    return _Decoded(cv2.cvtColor(samples, order))


def _decode_image(image: Image.Image) -> _Decoded:
    image.load()  # For TIFF, this applies the orientation and removes its tag.
    orientation = _orientation(image)
    indices = _upright(np.asarray(image), orientation) if image.mode == "P" else None
    if image.mode not in ("I", "F") and not image.mode.startswith("I;16"):
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    return _Decoded(_upright(np.asarray(image), orientation), indices=indices)


def _content(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _orientation(image: Image.Image) -> Any:
    return image.getexif().get(ExifTags.Base.Orientation)


def _upright(samples: NDArray[Any], orientation: Any) -> NDArray[Any]:
    swap, flip = _TO_UPRIGHT.get(orientation, (False, None))
    samples = cv2.transpose(samples) if swap else samples
    return samples if flip is None else cv2.flip(samples, flip)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(f"{width}x{height} is {_TOO_LARGE}")
    if not width * height:
        raise UnreadableImageError("it holds no pixels")


def _is_deep_color(image: ImageFile.ImageFile) -> bool:
    if len(image.getbands()) == 1:
        return False
    if image.format == "PPM":  # Pillow passes the largest value on only where it is not 255.
        return isinstance(layout := image.tile[0].args, tuple) and layout[-1] > 255
    if image.format == "PNG":
        return ";16" in str(image.tile[0].args)
    return image.format == "JPEG2000"  # Pillow does not tell its depth.


def _as_rgb(samples: NDArray[Any]) -> NDArray[np.uint8]:
    if samples.ndim == 2:
        return np.dstack([as_bytes(samples)] * 3)
    pixels = as_bytes(np.ascontiguousarray(samples[..., :3]))
    if samples.shape[2] == 4 and samples[..., 3].any():
        pixels[samples[..., 3] == 0] = 0  # What lies under a transparent surround is arbitrary.
    return pixels


def _checked(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.ndim != 3 or array.shape[2] != 3 or array.dtype != np.uint8 or array.size == 0:
        raise UnreadableImageError(
            f"expected uint8 RGB of shape (height, width, 3), got {array.dtype} {array.shape}"
        )
    _check_size(array.shape[1], array.shape[0])
    return np.ascontiguousarray(array)
