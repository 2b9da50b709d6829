"""Finding the photograph among a TIFF file's pages, and decoding it at its full depth."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from mrgpu.errors import UnreadableImageError

_THUMBNAIL = 256  # pixels. A larger page is one if its type says so, or it is a quarter as wide.
_RAW = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # Damage is reported in the file's row.


@contextmanager
def pictures_in(file: IO[bytes]) -> Iterator[list[TiffPage]]:
    """The largest page, and then any others that are no thumbnails or masks."""
    with TiffFile(file, name="photograph") as tiff:
        pages = [page.aspage() for page in tiff.pages]
        pages += [child.aspage() for page in pages for child in page.pages or ()]
        if not pages or any(_end(page) > tiff.filehandle.size for page in pages):
            raise UnreadableImageError("the TIFF is truncated or damaged")
        if any(page.photometric in _RAW for page in pages):
            raise UnreadableImageError("camera raw files are not supported: export a TIFF or JPEG")
        largest, *others = sorted(pages, key=_longest, reverse=True)
        least = min(_longest(largest), max(_THUMBNAIL, _longest(largest) // 4) + 1)
        full = (page for page in others if not (page.is_reduced or page.is_mask))
        yield [largest, *(page for page in full if _longest(page) >= least)]


def is_plain(page: TiffPage) -> bool:
    """Whether its samples are grey or RGB. Palettes and other color spaces are left to Pillow."""
    is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    is_grey = page.photometric == PHOTOMETRIC.MINISBLACK and page.bitspersample != 1
    return is_jpeg or is_grey or page.photometric == PHOTOMETRIC.RGB


def decode_page(page: TiffPage) -> NDArray[Any]:
    """Grey, RGB or RGBA samples as stored, of shape (height, width) or (height, width, 3 or 4)."""
    samples = page.asarray(maxworkers=1)
    if "S" not in page.axes:
        return samples
    samples = np.moveaxis(samples, page.axes.index("S"), -1)
    if samples.shape[2] == 2:
        return samples[..., [0, 0, 0, 1]]
    has_alpha = bool(page.extrasamples) and page.extrasamples[0] != 0
    return samples[..., : 4 if has_alpha else 3]


def _longest(page: TiffPage) -> int:
    return max(page.imagewidth, page.imagelength)


def _end(page: TiffPage) -> int:
    return max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)), default=0)
