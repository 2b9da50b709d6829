"""The pictures of an eye's page."""

import base64
import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrgpu.core.identity import Entry
from mrgpu.errors import MrgpuError
from mrgpu.eye.change.picture import draw_change
from mrgpu.eye.registration.mosaic import blend, read_views
from mrgpu.eye.results import Change, Eye, Placement
from mrgpu.eye.warp import Points, Warp
from mrgpu.retina.frame import FIELD_DEGREES, View, read_view

_LONGEST = 2400  # pixels
_MIN_REDNESS = 1.25  # red over blue: about 1 for paper and screens


@dataclass(frozen=True)
class Picture:
    """`photographs`, by number, in the frame of a chart, where they cover `box`.

    `box` is left, top, width and height. `address` is a data URL.
    """

    chart: int
    photographs: tuple[int, ...]
    box: tuple[float, ...]
    address: str


@dataclass(frozen=True)
class Comparison:
    """An eye's `change` since the visit at which the `earlier` photographs were taken."""

    change: Change
    earlier: Sequence[Entry]


def draw_views(eye: Eye, gone: Collection[int]) -> Iterator[Picture]:
    """Each chart's mosaic, then its photographs one by one."""
    for number, chart in enumerate(eye.charts):
        fields = [field for field in chart.fields if field.photograph not in gone]
        views = read_views(fields, None)
        if len(fields) > 1:
            yield _draw(number, fields, views)
        for field, view in sorted(zip(fields, views, strict=True), key=lambda p: p[0].photograph):
            yield _draw(number, [field], [view])


def draw_ungradable(entry: Entry) -> str:
    """Only its field, since names are burnt into corners.

    Empty unless it looks like a retina, since archives also hold faces, labels and forms.
    """
    if entry.finding.gradable_share is None:
        return ""
    try:
        view = read_view(entry.file, FIELD_DEGREES / 2)
    except MrgpuError:
        return ""
    red, _, blue = view.pixels[view.mask > 0].sum(axis=0)
    return _address(_inside(view)) if red > _MIN_REDNESS * blue else ""


def draw_comparison(change: Change) -> str:
    return _address(draw_change(change))


def _draw(chart: int, fields: Sequence[Placement], views: Sequence[View]) -> Picture:
    if [field.warp for field in fields] == [Warp()]:  # the usual case, which needs no warping
        pixels = _inside(views[0])
        first, last = views[0].frame.to_photograph(_corners(pixels))
    else:
        mosaic = blend(views, [field.warp for field in fields], _LONGEST)
        pixels = mosaic.pixels
        first, last = mosaic.grid.to_frame(_corners(pixels))
    box = (*first.tolist(), *(last - first).tolist())
    return Picture(chart, tuple(field.photograph for field in fields), box, _address(pixels))


def _corners(pixels: NDArray[np.uint8]) -> Points:
    """The outer corners, half a pixel beyond the centers of the first and last pixels."""
    return np.array([(0, 0), pixels.shape[1::-1]], np.float64) - 0.5


def _inside(view: View) -> NDArray[np.uint8]:
    width, height = view.frame.size
    return np.asarray(cv2.copyTo(view.pixels, view.mask), np.uint8)[:height, :width]


def _address(pixels: NDArray[np.uint8]) -> str:
    file = io.BytesIO()
    # Chroma at full resolution, because the signs are largely a matter of color.
    Image.fromarray(pixels).save(file, "JPEG", quality=88, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
