"""The counted lesions of each photograph, as valid polygons."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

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
    strokes = shapely.buffer(sides, max(margin, _HALF_PIXEL), quad_segs=3)
    parts = [*shapely.get_parts(strokes), *inside.geoms]
    grown = shapely.set_precision(shapely.union_all(parts).simplify(0.05), 0.01)
    whole = shapely.Polygon(max(shapely.get_parts(grown), key=shapely.area).exterior)
    holes = [shapely.Polygon(np.add(hole, _HALF_PIXEL)) for hole in lesion.holes if len(hole) > 2]
    # The edge of a hole runs through the lesion's own pixels too.
    spared = shapely.union_all([shapely.make_valid(hole).buffer(-_HALF_PIXEL) for hole in holes])
    rest = shapely.get_parts(shapely.difference(whole, spared, grid_size=0.01))
    largest: shapely.Polygon = max(rest, key=shapely.area, default=whole)
    return whole if largest.is_empty else largest


def without_holes(whole: shapely.Polygon) -> list[shapely.Polygon]:
    """The same area in pieces, cut from top to bottom through each hole."""
    left, top, right, bottom = whole.bounds
    cuts = sorted(shapely.Polygon(hole).representative_point().x for hole in whole.interiors)
    strips = (shapely.box(a, top, b, bottom) for a, b in pairwise([left, *cuts, right]))
    pieces = shapely.get_parts([whole.intersection(strip) for strip in strips])
    return [piece for piece in pieces if piece.area]
