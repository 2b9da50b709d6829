"""The counted lesions of each photograph, as valid polygons."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from mrgpu.core.finding import Lesion
from mrgpu.core.identity import Entry
from mrgpu.core.signs import SIGNS
from mrgpu.eye.results import Eye
from mrgpu.results.lesions import Sighting, sightings

_HALF_PIXEL = 0.5


@dataclass(frozen=True)
class Outlined:
    """A graded photograph, the `signs` outlined in it, and its counted rows of lesions.csv."""

    entry: Entry
    signs: tuple[str, ...]
    lesions: tuple[Sighting, ...]


def outlined(eyes: Iterable[tuple[Eye, Sequence[Entry]]]) -> Iterator[Outlined]:
    """A photograph that was not graded is left out, since an empty export would call it clear."""
    for eye, entries in eyes:
        graded = {field.photograph for chart in eye.charts for field in chart.fields}
        for number, seen in enumerate(sightings(eye, entries)):
            if number in graded:
                counted = tuple(each for each in seen if each.lesion.counted)
                kinds = {*eye.assessed, *(each.lesion.kind for each in counted)}
                signs = tuple(s for s in SIGNS if s in kinds and SIGNS[s].outlined)
                yield Outlined(entries[number], signs, counted)


def polygon(lesion: Lesion) -> shapely.Polygon:
    """In the photograph's pixels, where (0, 0) is the top left corner of the first pixel.

    An outline runs through the centers of a lesion's outer pixels, so it may be a line or touch
    itself. Growing it to the lesion's area mends that.
    """
    corners = np.array(lesion.outline or [(lesion.x, lesion.y)]) + _HALF_PIXEL
    edge = shapely.LineString([*corners, corners[0]])
    inside = shapely.polygonize([shapely.node(edge)])
    # A shape that grows by r gains about r times its perimeter, and a circle of radius r.
    margin = np.roots([np.pi, edge.length, min(inside.area - lesion.area_px, 0)]).max()
    sides = shapely.linestrings(np.stack([corners, np.roll(corners, -1, axis=0)], axis=1))
    parts = [*np.ravel(shapely.buffer(sides, max(margin, _HALF_PIXEL), quad_segs=3)), *inside.geoms]
    grown = shapely.set_precision(shapely.union_all(parts).simplify(0.05), 0.01)
    return shapely.Polygon(max(shapely.get_parts(grown), key=shapely.area).exterior)
