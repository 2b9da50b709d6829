"""The working frame: the field, cropped and resampled to one scale whatever the camera."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import UngradableError
from mrgpu.io.images import Photograph, Source, read_photograph
from mrgpu.retina.field import Field, find_field

FIELD_PIXELS = 1200
"""Working pixels across a field of `FIELD_DEGREES`."""
FIELD_DEGREES = 47.5
BLOCK = 32
"""Both sides of a working frame are multiples of this, the network's coarsest stride."""

_RIM = 5  # working pixels left out at the field's edge, where retina and surround blend
_MIN_FIELD_PIXELS = 256


@dataclass(frozen=True)
class Frame:
    """Maps between a photograph of `shape` and the working frame of `working_shape`.

    The photograph's `box` (left, top, width, height) is resampled to `size` (width, height) and
    placed at the working frame's top left.
    """

    shape: tuple[int, int]
    box: tuple[int, int, int, int]
    size: tuple[int, int]

    @property
    def working_shape(self) -> tuple[int, int]:
        width, height = self.size
        return BLOCK * math.ceil(height / BLOCK), BLOCK * math.ceil(width / BLOCK)

    @property
    def scale(self) -> float:
        """Working pixels for each pixel of the photograph."""
        return math.sqrt(self.size[0] * self.size[1] / (self.box[2] * self.box[3]))

    def to_photograph(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """(n, 2) x, y in the working frame -> in the photograph."""
        step = np.divide(self.box[2:], self.size)
        return np.asarray((points + 0.5) * step - 0.5 + self.box[:2], np.float64)

    def to_working(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """(n, 2) x, y in the photograph -> in the working frame."""
        step = np.divide(self.size, self.box[2:])
        return np.asarray((points + 0.5 - self.box[:2]) * step - 0.5, np.float64)

    def resample(self, image: NDArray[Any]) -> NDArray[Any]:
        """An image of the whole photograph, at any resolution, in the working frame."""
        from mrgpu.retina.shrink import can_shrink, shrink  # Numba is slow to import.

        factor = np.divide(image.shape[1::-1], self.shape[::-1])
        left, top = np.rint(factor * self.box[:2]).astype(int)
        right, bottom = np.rint(factor * np.add(self.box[:2], self.box[2:])).astype(int)
        box = int(left), int(top), int(right - left), int(bottom - top)
        if can_shrink(image, box, self.size):
            return shrink(image, box, self.size, self.working_shape)
        method = cv2.INTER_AREA if right - left > self.size[0] else cv2.INTER_CUBIC
        image = cv2.resize(image[top:bottom, left:right], self.size, interpolation=method)
        height, width = self.working_shape
        margins = (0, height - self.size[1], 0, width - self.size[0])
        return cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT)

    def restore(self, plane: NDArray[Any], method: int = cv2.INTER_LINEAR) -> NDArray[Any]:
        """A working plane at the photograph's size, zero outside the frame."""
        left, top, width, height = self.box
        out = np.zeros(self.shape, plane.dtype)
        out[top : top + height, left : left + width] = cv2.resize(
            plane[: self.size[1], : self.size[0]], (width, height), interpolation=method
        )
        return out


@dataclass(frozen=True)
class View:
    """A photograph in its working frame: uint8 RGB `pixels`, and a 0/1 `mask` of the field.

    `field_degrees` is the field of view that the caller or the file stated, if either did.
    """

    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8]
    frame: Frame
    field_degrees: float | None = None


def read_view(source: Source, field_degrees: float | None = None) -> View:
    """Decode a photograph and bring its field to the working scale.

    The field is `field_degrees` across, or else as its DICOM header says, or else the usual.
    """
    photograph = decode(source, field_degrees)
    field_degrees = field_degrees or photograph.field_degrees
    across = _across(field_degrees)
    field = find_field(photograph.pixels)
    width = photograph.shape[1]
    if field.diameter * width < _MIN_FIELD_PIXELS:
        raise UngradableError(
            f"too few pixels: the retina is {field.diameter * width:.0f} px across, "
            f"and at least {_MIN_FIELD_PIXELS} are needed"
        )
    decoded_width = photograph.pixels.shape[1]
    if decoded_width < width and field.diameter * decoded_width < across:
        photograph = read_photograph(photograph)  # Wide padding made the reduced copy too coarse.
    frame = _frame_around(field, photograph.shape, across)
    pixels, mask = frame.resample(photograph.pixels), _working_mask(field, frame)
    return View(pixels, mask, frame, field_degrees)


def decode(source: Source, field_degrees: float | None = None) -> Photograph:
    """The first step of `read_view`, which takes the result as its source."""
    return read_photograph(source, enough=round(0.8 * _across(field_degrees)))


def _across(field_degrees: float | None) -> float:
    return FIELD_PIXELS * (field_degrees or FIELD_DEGREES) / FIELD_DEGREES


def _frame_around(field: Field, shape: tuple[int, int], across: float) -> Frame:
    x, y, width, height = cv2.boundingRect(field.mask)
    factor = np.divide(shape[::-1], field.mask.shape[::-1])
    # Corners on multiples of 8 fall on whole pixels of a JPEG decoded at any reduced size.
    first = 8 * np.floor(factor * (x, y) / 8)
    last = np.minimum(8 * np.ceil(factor * (x + width, y + height) / 8), shape[::-1])
    left, top, width, height = map(int, (*first, *(last - first)))
    scale = across / (field.diameter * shape[1])
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return Frame(shape, (left, top, width, height), size)


def _working_mask(field: Field, frame: Frame) -> NDArray[np.uint8]:
    factor = np.divide(field.mask.shape[::-1], frame.shape[::-1])
    origin, diagonal = (frame.to_photograph(np.array([[0, 0], [1, 1]])) + 0.5) * factor - 0.5
    transform = np.column_stack([np.diag(diagonal - origin), origin])
    # Depth inside the field enlarges to a smooth outline, where the mask itself would show steps.
    depth = cv2.distanceTransform(field.mask, cv2.DIST_L2, 5)
    depth = cv2.GaussianBlur((np.minimum(depth, 255 / 16) * 16).astype(np.uint8), (0, 0), 1)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    depth = cv2.warpAffine(
        depth, transform, frame.size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    mask = np.zeros(frame.working_shape, np.uint8)
    mask[: frame.size[1], : frame.size[0]] = depth > min(254, 16 * (0.5 + _RIM * transform[0, 0]))
    return mask
