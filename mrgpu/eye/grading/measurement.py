"""The grades of one chart, from its counted lesions, its landmarks and the retina that was seen."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrgpu.eye.grading.grades import NOT_ASSESSED, SCALES, Scale
from mrgpu.eye.grading.zones import CELLS, FOVEA_AREA_DA, RETINA, Zones, find_zones
from mrgpu.eye.results import Chart, EyeLesion, Grade
from mrgpu.eye.shapes import interior, polygon_of

_POINTS_PER_DD = 96


def grade_chart(
    chart: Chart, assessed: Collection[str], found: Collection[str]
) -> dict[str, Grade]:
    """Every grade of `SCALES`, for a chart whose lesions have been through `locate`.

    `assessed` are the signs that were looked for, and `found` those that the eye has.
    """
    zones = find_zones(chart.landmarks)
    shown = zones.shown(field.seen for field in chart.fields) if zones else np.zeros(CELLS)

    @cache
    def tally(sign: str, trait: str, by_area: bool) -> NDArray[np.float64]:
        own = [x for x in chart.lesions if x.kind == sign and trait in ("", x.trait)]
        if by_area:
            return sum(_areas(own, zones, chart.landmarks.disc_diameter_px), np.zeros(CELLS))
        return sum((_shares(zones, [(x.x, x.y)]) for x in own), np.zeros(CELLS))

    def measure(scale: Scale) -> float:
        if not scale.unit:
            return scale.sign in found
        by_area = scale.unit in ("da", "share") and not scale.is_share_of_lesions
        total = float(tally(scale.sign, scale.trait, by_area)[scale.zone.cells].sum())
        if scale.is_share_of_lesions:
            return total / max(float(tally(scale.sign, "", False).sum()), 1)
        if scale.unit == "share":
            return min(1.0, total / FOVEA_AREA_DA)
        return total if by_area else round(total)

    def grade(scale: Scale) -> Grade:
        if scale.sign not in assessed:
            return Grade(NOT_ASSESSED)
        if scale.zone == RETINA:
            return scale.grade(measure(scale), None)
        if zones is None or (scale.zone.quadrant and not zones.oriented):
            return scale.grade(None, None)
        return scale.grade(measure(scale), zones.share_of(scale.zone, shown))

    return {name: grade(scale) for name, scale in SCALES.items()}


def _areas(
    lesions: Sequence[EyeLesion], zones: Zones | None, disc_diameter: float
) -> Iterator[NDArray[np.float64]]:
    """Each lesion's disc areas in each of the `CELLS`. Where outlines overlap, only one counts."""
    # A grader's outline is filled exactly, so it comes first.
    ordered = sorted(lesions, key=lambda lesion: bool(lesion.sightings))
    boxes = [(polygon.min(0), polygon.max(0)) for polygon in map(polygon_of, ordered)]
    photographs = [{number for number, _ in lesion.sightings} for lesion in ordered]
    for i, lesion in enumerate(ordered):
        above = [
            ordered[j]
            for j in range(i)
            # The lesions of one photograph never overlap.
            if not (len(photographs[i]) == 1 and photographs[i] == photographs[j])
            and (boxes[j][0] < boxes[i][1]).all()
            and (boxes[i][0] < boxes[j][1]).all()
        ]
        points, share = interior(lesion, _POINTS_PER_DD / disc_diameter, above)
        if share:
            yield _shares(zones, points) * share * (lesion.area_da or 0)


def _shares(zones: Zones | None, points: ArrayLike) -> NDArray[np.float64]:
    """Without zones only the sum is read, so any cell will do."""
    return zones.shares(points) if zones else np.eye(1, math.prod(CELLS)).reshape(CELLS)
