"""Clinical grades, as a pure function of lesions, landmarks and the retina that was seen.

The categories are those of Barrera et al., eLife 2018;7:e32208. The peripheral cut-offs and the
shares that must be seen are this project's convention.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.eye.grading.zones import CELLS, FOVEA_RADIUS_DD, QUADRANTS, Zones, find_zones, locate
from mrgpu.eye.results import Chart, Eye, EyeLesion, Grade, Patient
from mrgpu.eye.shapes import interior, polygon_of

PERIPHERAL_CUTOFFS_DA = (1.0, 3.0)
"""Disc areas of whitening in a quadrant's periphery at which grades 2 and 3 begin."""
MIN_SEEN_CENTER = 0.5
"""The share of the macula or the foveal zone that must be seen before it is called clear."""
MIN_SEEN_QUADRANT = 0.1

NOT_SEEN = "not seen"
NOT_ASSESSED = "not assessed"
VESSEL_TRAITS = ("orange", "white")


@dataclass(frozen=True)
class Scale:
    """How one grade is read from a measurement in `unit`.

    Zero is the first of the `categories`, anything more the second, and each of the `cutoffs`
    that is exceeded adds one. A grade of a zone has `min_seen`.
    """

    sign: str
    unit: str
    categories: tuple[str, ...]
    cutoffs: tuple[float, ...] = ()
    min_seen: float | None = None

    def grade(self, value: float | None, seen: float | None) -> Grade:
        hidden = self.min_seen is not None and (seen or 0) < self.min_seen
        if value is None or (hidden and not value):
            return Grade(NOT_SEEN, seen=seen)
        level = sum(value > cutoff for cutoff in (0, *self.cutoffs))
        return Grade(self.categories[level], level, value, seen)


_PRESENCE = ("absent", "present")
_THIRDS = ("none", "under 1/3", "1/3 to 2/3", "over 2/3")
_DISC_AREAS = ("none", "under 1/3", "1/3 to 1", "over 1")
# Spreadsheets would turn "1-5" and "6-20" into dates.
_COUNTS = ("none", "1 to 5", "6 to 20", "21 to 50", "over 50")
_PERIPHERAL = Scale("whitening", "da", tuple("0123"), PERIPHERAL_CUTOFFS_DA, MIN_SEEN_QUADRANT)
_VESSELS = Scale("discoloration", "segments", _PRESENCE)

SCALES = {
    "hemorrhages": Scale("hemorrhage", "count", _COUNTS, (5, 20, 50)),
    "white_centered": Scale("hemorrhage", "share", _PRESENCE),
    "whitening": Scale("whitening", "da", _PRESENCE),
    "macular_whitening": Scale("whitening", "da", _DISC_AREAS, (1 / 3, 1), MIN_SEEN_CENTER),
    "foveal_whitening": Scale("whitening", "share", _THIRDS, (1 / 3, 2 / 3), MIN_SEEN_CENTER),
    **{f"{quadrant}_whitening": _PERIPHERAL for quadrant in QUADRANTS},
    **{f"{trait}_vessels": _VESSELS for trait in VESSEL_TRAITS},
    **{
        f"{quadrant}_{trait}_vessels": replace(_VESSELS, min_seen=MIN_SEEN_QUADRANT)
        for trait in VESSEL_TRAITS
        for quadrant in QUADRANTS
    },
    "papilledema": Scale("papilledema", "", ()),
}
"""Every grade by name, in the order of the tables."""

_Measurement = tuple[str, tuple[float | None, float | None]]


def grade_chart(chart: Chart, assessed: Collection[str]) -> dict[str, Grade]:
    """Every grade of `SCALES`, for a chart whose lesions have been through `locate`."""
    measured = dict(_measure_whole(chart.lesions))
    if zones := find_zones(chart.landmarks):
        measured.update(_measure_zones(chart, zones))
    return {
        name: scale.grade(*measured.get(name, (None, None)))
        if scale.sign in assessed
        else Grade(NOT_ASSESSED)
        for name, scale in SCALES.items()
    }


def grade_eye(eye: Eye, charts: Iterable[Chart], signs: Iterable[str]) -> Eye:
    """The eye with these charts and signs, its lesions located and its grades worked out anew."""
    located = tuple(
        replace(
            chart,
            lesions=locate(chart.lesions, chart.landmarks),
            outvoted=locate(chart.outvoted, chart.landmarks),
        )
        for chart in charts
    )
    found = tuple(signs)
    grades = worst([grade_chart(chart, eye.assessed) for chart in located])
    eye = replace(eye, signs=found, grades=grades, charts=located)
    if not located:
        reasons = dict.fromkeys(each.reason for each in eye.unplaced)
        return replace(eye, result="ungradable", reason="; ".join(reasons))
    taken, used = len(eye.paths), sum(len(chart.fields) for chart in located)
    reason = f"only {used} of {taken} photographs could be graded" if used < taken else ""
    # Failed takes beside a clear view of the macula are retakes. Without one, they were the view.
    if found or not reason or any(map(_shows_macula, located)):
        return replace(eye, result="signs_found" if found else "no_signs", reason=reason)
    grades = {n: g if g.level != 0 or g.seen else Grade(NOT_SEEN) for n, g in grades.items()}
    reason += ", and the macula was not seen"
    return replace(eye, result="ungradable", reason=reason, grades=grades)


def _shows_macula(chart: Chart) -> bool:
    if not (zones := find_zones(chart.landmarks)):
        return False
    shown, whole = zones.coverage(field.seen for field in chart.fields)
    return _total(shown[:2]) >= MIN_SEEN_CENTER * _total(whole[:2])


def grade_patient(eyes: Sequence[Eye]) -> Patient:
    """From one patient's eyes at one visit. One clear eye does not clear an ungradable one."""
    signs = tuple(dict.fromkeys(sign for eye in eyes for sign in eye.signs))
    unknown = any(eye.result == "ungradable" for eye in eyes)
    graded = any(eye.charts for eye in eyes)
    # Photographs of an unknown side were joined to nothing, so their lesions were never added up.
    apart = any(eye.unplaced or (len(eyes) > 1 and not eye.eye) for eye in eyes)
    return Patient(
        patient=eyes[0].patient,
        visit=eyes[0].visit,
        result="signs_found" if signs else "ungradable" if unknown else "no_signs",
        reason="; ".join(remark for eye in eyes for remark in _remarks(eye)),
        signs=signs,
        mr_score=max((eye.mr_score for eye in eyes if eye.mr_score is not None), default=None),
        eyes=tuple(eye.eye for eye in eyes),
        lower_bound=graded and apart,
        grades=_of_both_eyes(eyes),
        reviewed=any(eye.reviewed for eye in eyes),
    )


def _remarks(eye: Eye) -> Iterator[str]:
    name = f"the {eye.eye or 'unnamed'} eye"
    if eye.result == "ungradable":
        yield f"{name} is ungradable"
    elif eye.reason:
        yield f"of {name}, {eye.reason}"
    if eye.side_conflicts:
        yield f"a photograph of {name} looks like the other eye"


def _of_both_eyes(eyes: Sequence[Eye]) -> dict[str, Grade]:
    """The worse eye's grades. A patient is clear of a sign only if each eye was seen to be."""
    grades = worst([eye.grades for eye in eyes if eye.grades])
    for name, grade in grades.items():
        own = [eye.grades.get(name, Grade(NOT_SEEN)) for eye in eyes]
        if grade.level == 0:
            grades[name] = next((each for each in own if each.level is None), grade)
    return grades


def worst(gradings: Sequence[Mapping[str, Grade]]) -> dict[str, Grade]:
    """Each grade at its worst. The white-centered share goes with the hemorrhages that it is of."""
    if not gradings:
        return {}
    grades = {name: max((each[name] for each in gradings), key=_severity) for name in SCALES}
    most = max(gradings, key=lambda each: _severity(each["hemorrhages"]))
    if most["white_centered"].level:
        grades["white_centered"] = most["white_centered"]
    return grades


def _severity(grade: Grade) -> tuple[float, float]:
    return -1 if grade.value is None else grade.value, grade.seen or 0


def _measure_whole(lesions: Sequence[EyeLesion]) -> Iterator[_Measurement]:
    traits = [lesion.trait for lesion in lesions if lesion.kind == "hemorrhage"]
    yield "hemorrhages", (len(traits), None)
    yield "white_centered", (traits.count("white_centered") / max(len(traits), 1), None)
    yield "whitening", (sum(w.area_da or 0.0 for w in lesions if w.kind == "whitening"), None)
    for trait in VESSEL_TRAITS:
        yield f"{trait}_vessels", (len(_vessels(lesions, trait)), None)


def _measure_zones(chart: Chart, zones: Zones) -> Iterator[_Measurement]:
    shown, whole = zones.coverage(field.seen for field in chart.fields)
    white = np.zeros(CELLS)
    for lesion in chart.lesions:
        if lesion.kind == "whitening":
            white += zones.shares(interior(polygon_of(lesion))) * (lesion.area_da or 0)

    def seen(cells: Any) -> float:
        return _total(shown[cells]) / max(_total(whole[cells]), 1)

    yield "macular_whitening", (_total(white[:2]), seen(np.s_[:2]))
    yield "foveal_whitening", (min(1.0, _total(white[0]) / (2 * FOVEA_RADIUS_DD) ** 2), seen(0))
    for number, quadrant in enumerate(QUADRANTS if zones.oriented else ()):
        yield f"{quadrant}_whitening", (_total(white[2, number]), seen((2, number)))
        wedge = seen(np.s_[:, number])
        for trait in VESSEL_TRAITS:
            count = sum(vessel.quadrant == quadrant for vessel in _vessels(chart.lesions, trait))
            yield f"{quadrant}_{trait}_vessels", (count, wedge)


def _vessels(lesions: Sequence[EyeLesion], trait: str) -> list[EyeLesion]:
    return [each for each in lesions if each.kind == "discoloration" and each.trait == trait]


def _total(cells: NDArray[Any]) -> float:
    return float(cells.sum())
