"""The pictures of an eye's page. Their places are known before any photograph is read."""

import io
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from mrgpu.core.identity import Entry
from mrgpu.errors import MrgpuError
from mrgpu.eye.registration.mosaic import covering, paint, read_views
from mrgpu.eye.results import Change, Eye, Placement
from mrgpu.eye.shapes import Grid
from mrgpu.eye.warp import Warp
from mrgpu.retina.frame import FIELD_DEGREES, View, read_view

_LONGEST = 2400  # pixels
_LONGEST_OF_CHANGE = 1400
_MIN_REDNESS = 1.25  # red over blue: about 1 for paper and screens
_ROUND = 1.05  # the most that a round field's enclosing circle exceeds its width, as with a notch
_CONVEX = 0.95  # the least share of its hull that a single field fills
_FILLED = 0.97  # the share of its box from which a field is a rectangle
_ANY_BOX = (0.0, 0.0, 1000.0, 1000.0)


@dataclass(frozen=True)
class Comparison:
    """An eye's `change` since the visit at which the `earlier` photographs were taken."""

    change: Change
    earlier: Sequence[Entry]


@dataclass(frozen=True)
class Picture:
    """`photographs`, by number, placed as `fields` in the frame of a `chart`.

    They cover `box`: left, top, width and height. An ungradable photograph has no chart and no
    field, only its `file`. `name` is unique within a page.
    """

    name: str
    chart: int | None
    photographs: tuple[int, ...]
    box: tuple[float, ...]
    fields: tuple[Placement, ...] = ()
    file: Path | None = None

    @property
    def has_corners(self) -> bool:
        """Whether `field_ellipse` hides some retina."""
        return any(_reach(f.outline, field_ellipse(f.outline)) > _ROUND for f in self.fields)


def pictures_of(eye: Eye, entries: Sequence[Entry], gone: Collection[int]) -> Iterator[Picture]:
    """Each chart's mosaic and its photographs one by one, then the ungradable photographs."""
    gone = {*gone, *(number for number, entry in enumerate(entries) if entry.copy_of)}
    for number, chart in enumerate(eye.charts):
        fields = [field for field in chart.fields if field.photograph not in gone]
        if len(fields) > 1:
            yield _picture(f"mosaic-{number}", number, fields, fields)
        for field in sorted(fields, key=lambda each: each.photograph):
            yield _picture(f"photograph-{field.photograph}", number, [field], [field])
    for number, entry in enumerate(entries):
        finding = entry.finding
        has_field = finding.status == "ungradable" and finding.gradable_share is not None
        if has_field and number not in gone:
            yield Picture(f"photograph-{number}", None, (number,), _ANY_BOX, file=entry.file)


def pictures_of_change(change: Change) -> list[Picture]:
    """The earlier and the later visit, in one box."""
    both = (*change.before, *change.after)
    return [_picture(name, None, getattr(change, name), both) for name in ("before", "after")]


def read_field(field: Placement) -> View:
    return read_views([field], None)[0]


def draw(
    picture: Picture, read: Callable[[Placement], View] = read_field, *, corners: bool = False
) -> bytes:
    """As JPEG. Only each `field_ellipse` is shown, unless the `corners` are asked for.

    Empty for an ungradable picture that does not look like a retina, since archives also hold
    faces, labels and forms.
    """
    if picture.file:
        return _draw_ungradable(picture.file)
    fields = [picture.fields[n] for n in covering([np.array(f.outline) for f in picture.fields])]
    views = [view if corners else _in_ellipse(view) for view in map(read, fields)]
    warps = [field.warp for field in fields]
    corner, size = np.array(picture.box[:2]), np.array(picture.box[2:])
    longest = _LONGEST_OF_CHANGE if picture.chart is None else _LONGEST
    scale = views[0].frame.scale / abs(warps[0].area_scale([warps[0].center])[0]) ** 0.5
    if warps == [Warp()] and scale * size.max() <= longest:  # the usual case: no resampling
        first, last = np.rint(views[0].frame.to_working(np.array([corner, corner + size])) + 0.5)
        shift = np.column_stack([np.eye(2), -first])
        shape = (last - first).astype(int).tolist()
        return _jpeg(cv2.warpAffine(_inside(views[0]), shift, shape, flags=cv2.INTER_NEAREST))
    scale = min(scale, longest / size.max())
    width, height = np.rint(size * scale).astype(int).tolist()
    left, top = (corner + 0.5 / scale).tolist()
    return _jpeg(paint(views, warps, Grid((left, top), scale, (width, height))))


def field_ellipse(edge: ArrayLike) -> NDArray[np.float64]:
    """The part of a field that pages show, as rows of center and half axes, from its x, y edge.

    Names are burnt into corners, and where the retina fills the frame they lie on it. A round
    field, clipped or not, keeps its circle. Any other keeps the ellipse that fits in its box.
    A ready-made mosaic, which has a ragged edge and no corners, is shown whole.
    """
    points = np.asarray(edge, np.float32)
    low, high = points.min(0), points.max(0)
    center, half = (low + high) / 2, (high - low) / 2
    area = cv2.contourArea(points)
    if area < min(_CONVEX * cv2.contourArea(cv2.convexHull(points)), np.pi * half.prod()):
        return np.array([center, 2 * half], np.float64)
    middle, radius = cv2.minEnclosingCircle(points)
    if radius <= _ROUND * half.max() and area < _FILLED * 4 * half.prod():
        return np.array([middle, (radius, radius)], np.float64)
    return np.array([center, half], np.float64)


def _reach(edge: ArrayLike, ellipse: NDArray[np.float64]) -> float:
    """How far out the edge goes, where the ellipse is at 1."""
    return float(np.hypot(*((np.asarray(edge) - ellipse[0]) / ellipse[1]).T).max())


def _picture(
    name: str, chart: int | None, fields: Sequence[Placement], within: Sequence[Placement]
) -> Picture:
    points = np.concatenate([field.outline for field in within])
    margin = 0.005 * np.ptp(points, axis=0).max()
    box = np.concatenate([points.min(0) - margin, np.ptp(points, axis=0) + 2 * margin])
    photographs = tuple(field.photograph for field in fields)
    return Picture(name, chart, photographs, tuple(box.round(1).tolist()), tuple(fields))


def _draw_ungradable(file: Path) -> bytes:
    try:
        view = _in_ellipse(read_view(file, FIELD_DEGREES * 0.75))
    except MrgpuError:
        return b""
    red, _, blue, _ = cv2.mean(view.pixels, view.mask)
    width, height = view.frame.size
    return _jpeg(_inside(view)[:height, :width]) if red > _MIN_REDNESS * blue else b""


def _in_ellipse(view: View) -> View:
    edges = cv2.findContours(view.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    center, half = field_ellipse(max(edges, key=cv2.contourArea)[:, 0]).tolist()
    ellipse = (center, [2 * each + 2 for each in half], 0)
    inside = np.zeros_like(view.mask)
    cv2.ellipse(inside, ellipse, 1, cv2.FILLED)
    return replace(view, mask=view.mask & inside)


def _inside(view: View) -> NDArray[np.uint8]:
    return np.asarray(cv2.copyTo(view.pixels, view.mask), np.uint8)


def _jpeg(pixels: ArrayLike) -> bytes:
    file = io.BytesIO()
    # Chroma at full resolution, because the signs are largely a matter of color.
    Image.fromarray(np.asarray(pixels)).save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()
