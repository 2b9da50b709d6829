"""The photographs and lesions of two visits, brought into one frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mrgpu.eye.grading.merging import RIM_DD
from mrgpu.eye.registration.layout import Atlas
from mrgpu.eye.registration.matching import RegistrationError
from mrgpu.eye.registration.sketch import Sketch
from mrgpu.eye.results import Chart, Eye, EyeLesion, Landmarks, Placement, Point
from mrgpu.eye.shapes import Grid, depth, move_lesion, move_outline, polygon_of, region_of
from mrgpu.eye.warp import Points, Transform, Warp


@dataclass(frozen=True)
class Visit:
    """Each of the `fields` has its sketch. Only the counted `lesions` can change."""

    fields: tuple[Placement, ...]
    sketches: tuple[Sketch, ...]
    landmarks: Landmarks
    lesions: tuple[EyeLesion, ...]

    def share_shown(self, lesion: EyeLesion) -> float:
        grid = Grid.around(polygon_of(lesion), 48)
        shown = grid.fill_regions(field.seen for field in self.fields)
        return float(shown[grid.fill_regions([region_of(lesion)]) > 0].mean())

    def only_at_rim(self, lesion: EyeLesion) -> bool:
        """Whether the lesion's place lies where a photograph is too dim to say that it is gone."""
        field = self.fields[best_view(self.fields, lesion.x, lesion.y)]
        return depth(field.outline, lesion.x, lesion.y) < RIM_DD * self.landmarks.disc_diameter_px


def best_view(fields: Sequence[Placement], x: float, y: float) -> int:
    """The index of the field in which a point lies deepest."""
    return int(np.argmax([depth(field.outline, x, y) for field in fields]))


def place_visits(before: Eye, after: Eye, atlas: Atlas) -> tuple[Visit, Visit]:
    """Both visits in the pixels of a photograph of the earlier one.

    `atlas` numbers the fields of all their charts in order. Raises `RegistrationError`.
    """
    charts = [*before.charts, *after.charts]
    ends = np.cumsum([len(chart.fields) for chart in charts]).tolist()
    numbers = [range(end - len(c.fields), end) for c, end in zip(charts, ends, strict=True)]
    split = len(before.charts)
    groups = ([number for number, _ in group] for group in atlas.layout().groups)
    group = next((g for g in groups if min(g) < numbers[split].start <= max(g)), None)
    if group is None:
        raise RegistrationError(
            "the visits cannot be registered, for their vessels do not agree: they show different "
            "eyes, overlap too little, or are too blurred"
        )
    warps = atlas.warps(group, anchor=min(group))

    def visit(part: slice) -> Visit:
        # Two charts that only the other visit joins may hold the same lesions: take the first.
        chart, own = next(
            each for each in zip(charts[part], numbers[part], strict=True) if warps.keys() & each[1]
        )
        # Among many photographs, a poor one may be matched this time and not the next.
        placed = {n: field for n, field in zip(own, chart.fields, strict=True) if n in warps}
        sketches = tuple(atlas.sketches[n] for n in placed)
        chart = replace(chart, fields=tuple(placed.values()))
        return _moved(chart, [warps[n] for n in placed], sketches)

    return visit(slice(split)), visit(slice(split, None))


def _moved(chart: Chart, warps: Sequence[Warp], sketches: tuple[Sketch, ...]) -> Visit:
    """Each thing goes back to the photograph that shows it best, and on from there."""
    steps = [_Transfer(field.warp, warp) for field, warp in zip(chart.fields, warps, strict=True)]

    def step_at(x: float, y: float) -> _Transfer:
        return steps[best_view(chart.fields, x, y)]

    def move(point: Point | None) -> Point | None:
        return point and move_outline((point,), step_at(*point))[0]

    marks = chart.landmarks
    spot = marks.disc or chart.fields[0].outline[0]
    diameter = marks.disc_diameter_px * abs(float(step_at(*spot).area_scale([spot])[0])) ** 0.5
    return Visit(
        tuple(
            replace(
                field,
                warp=step.onward,
                outline=move_outline(field.outline, step),
                lit=tuple(move_outline(edge, step) for edge in field.lit),
            )
            for field, step in zip(chart.fields, steps, strict=True)
        ),
        sketches,
        replace(marks, disc=move(marks.disc), fovea=move(marks.fovea), disc_diameter_px=diameter),
        tuple(move_lesion(lesion, step_at(lesion.x, lesion.y)) for lesion in chart.lesions),
    )


@dataclass(frozen=True)
class _Transfer(Transform):
    """From one frame `back` to a photograph's pixels, and `onward` to another frame."""

    back: Warp
    onward: Warp

    def apply(self, points: ArrayLike) -> Points:
        return self.onward.apply(self.back.invert(points))
