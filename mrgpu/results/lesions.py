"""The lesions of each photograph, as the other views and the graders left them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mrgpu.core.finding import Lesion
from mrgpu.core.identity import Entry
from mrgpu.eye.results import Chart, Eye, EyeLesion
from mrgpu.eye.shapes import depth, outline_of, polygon_of

_LEFT_OUT = "its photograph was left out"


@dataclass(frozen=True)
class Sighting:
    """A `lesion` in one photograph's own pixels. Its `reason` is the eye's last word on it.

    It is a view of the eye's lesion `whole`, which has this `number`. Both are None where its
    photograph took no part in the eye's grading. `source` is "model" or "grader".
    """

    lesion: Lesion
    whole: EyeLesion | None = None
    number: int | None = None
    source: str = "model"


def sightings(eye: Eye, entries: Sequence[Entry]) -> list[list[Sighting]]:
    """For each of the eye's `entries`: its finding's lesions in order, then those added to it."""
    found = [
        [Sighting(replace(each, reason=each.reason or _LEFT_OUT)) for each in entry.finding.lesions]
        for entry in entries
    ]
    for number, (chart, whole, reason) in enumerate(_eye_lesions(eye), 1):
        for photograph, index in whole.sightings:
            lesion = replace(found[photograph][index].lesion, reason=reason)
            found[photograph][index] = Sighting(lesion, whole, number)
        if not whole.sightings:
            photograph, lesion = _in_photograph(whole, chart)
            added = Sighting(replace(lesion, reason=reason), whole, number, "grader")
            found[photograph].append(added)
    return found


def _eye_lesions(eye: Eye) -> Iterator[tuple[Chart, EyeLesion, str]]:
    for chart in eye.charts:
        yield from ((chart, x, x.reason) for x in (*chart.lesions, *chart.candidates))


def _in_photograph(added: EyeLesion, chart: Chart) -> tuple[int, Lesion]:
    """A grader's lesion goes to the photograph that shows it farthest from the rim."""
    field = max(chart.fields, key=lambda each: depth(each.outline, added.x, added.y))
    (x, y), *outline = outline_of(field.warp.invert([(added.x, added.y), *polygon_of(added)]))
    area = added.area_px / abs(float(field.warp.area_scale([(x, y)])[0]))
    return field.photograph, Lesion(
        added.kind,
        x,
        y,
        max(1, round(area)),
        added.score,
        added.trait,
        diameter_dd=added.diameter_dd,
        outline=tuple(outline),
        holes=tuple(outline_of(field.warp.invert(hole)) for hole in added.holes),
    )
