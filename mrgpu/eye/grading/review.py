"""Grading an eye again after a grader's work, so that its result, signs and grades still agree."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import NOT_ASSESSED, NOT_SEEN, SCALES, Scale
from mrgpu.eye.grading.outcome import grade_eye, remarks_on_joining
from mrgpu.eye.grading.zones import CELLS, RETINA, Zones, find_zones
from mrgpu.eye.results import Chart, Eye, EyeLesion, Grade, Result
from mrgpu.eye.shapes import interior

GRADED_ABSENT = "a grader entered this sign as absent"
NOT_ALL_GRADED = "the grader has not graded every sign"

_MOSTLY = 0.9  # share of a patch that must lie in zones entered as clear, for it not to count
_Levels = Mapping[str, int]


def revise_eye(
    eye: Eye,
    charts: Iterable[Chart],
    entered: Mapping[str, str] | None = None,
    *,
    confirmed: Collection[str] = (),
    blind: bool = False,
) -> Eye:
    """The model's `eye` with its `charts` as a grader left them: counted lesions and landmarks.

    `entered` has categories by the name of their grade, which replace those measured. One that is
    present also raises the grades that contain it. One that is clear clears the grades and the
    lesions within it. Raises `ValueError` for an unknown name or category.

    `confirmed` are the signs of the lesions that the grader accepted. After `blind` grading the
    model's result is ignored, and what was neither entered nor drawn is not assessed.
    """
    levels = {name: _level(name, category) for name, category in (entered or {}).items()}
    revised = [_without_cleared(_on_side(chart, eye.eye), levels) for chart in charts]
    signs = _signs(replace(eye, signs=(), charts=()) if blind else eye, revised, levels, confirmed)
    drawn = {lesion.kind for chart in revised for lesion in chart.lesions}
    assessed = tuple(sign for sign in SIGNS if sign in eye.assessed or sign in drawn)
    graded = grade_eye(replace(eye, assessed=assessed), revised, signs)
    grades = graded.grades
    if blind:
        grades = {name: g if g.level else Grade(NOT_ASSESSED) for name, g in grades.items()}
    if levels:
        grades = {name: _with_entries(name, grades.get(name), levels, eye) for name in SCALES}
        grades |= _center_reconciled(grades, levels)
    graded = replace(graded, grades=grades, reviewed=True)
    whole = [n for n, scale in SCALES.items() if scale.zone == RETINA and scale.sign in SIGNS]
    if signs or (levels and all(_is_settled(grades[name], blind) for name in whole)):
        result: Result = "signs_found" if signs else "no_signs"
        if graded.result != result:  # The grader saw what the quality check could not.
            graded = replace(graded, result=result, reason="; ".join(remarks_on_joining(graded)))
    elif blind and graded.result == "no_signs":
        graded = replace(graded, result="ungradable", reason=NOT_ALL_GRADED)
    if blind or bool(signs) != bool(eye.signs) or eye.mr_score is None:
        score = None if graded.result == "ungradable" else float(bool(signs))
        graded = replace(graded, mr_score=score)
    return graded


def standing_entries(entries: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From names and categories in order of time. A clear grade ends those within it."""
    standing: dict[str, str] = {}
    for name, category in entries:
        if _level(name, category) == 0:
            standing = {n: c for n, c in standing.items() if not SCALES[name].contains(SCALES[n])}
        standing[name] = category
    return standing


def _level(name: str, category: str) -> int:
    if name not in SCALES:
        raise ValueError(f"there is no grade named {name!r}")
    if category not in (categories := SCALES[name].categories):
        raise ValueError(f"{name} must be one of {', '.join(categories)}, got {category!r}")
    return categories.index(category)


def _is_settled(grade: Grade, blind: bool) -> bool:
    return grade.level == 0 or (grade.category == NOT_ASSESSED and not blind)


def _on_side(chart: Chart, side: str) -> Chart:
    return replace(chart, landmarks=replace(chart.landmarks, side=side))


def _cleared_cells(levels: _Levels, sign: str, trait: str) -> NDArray[np.bool_]:
    """Which of the `CELLS` were entered as free of such lesions."""
    cells = np.zeros(CELLS, bool)
    for name, level in levels.items():
        if level == 0 and SCALES[name].sign == sign and SCALES[name].trait in ("", trait):
            cells |= SCALES[name].zone.cells
    return cells


def _without_cleared(chart: Chart, levels: _Levels) -> Chart:
    zones = find_zones(chart.landmarks)
    clear = [SCALES[name] for name, level in levels.items() if level == 0]
    lost_traits = {(scale.sign, scale.trait) for scale in clear if scale.is_share_of_lesions}
    counted, candidates = [], list(chart.candidates)
    for given in chart.lesions:
        trait = "" if (given.kind, given.trait) in lost_traits else given.trait
        lesion = replace(given, trait=trait, reason="")
        if _lies_in(lesion, _cleared_cells(levels, lesion.kind, trait), zones):
            candidates.append(replace(given, reason=GRADED_ABSENT))
        else:
            counted.append(lesion)
    return replace(chart, lesions=tuple(counted), candidates=tuple(candidates))


def _lies_in(lesion: EyeLesion, cells: NDArray[np.bool_], zones: Zones | None) -> bool:
    if cells.all() or not cells.any() or zones is None:
        return bool(cells.all())
    by_area = any(s.sign == lesion.kind and s.unit == "da" for s in SCALES.values())
    points = interior(lesion)[0] if by_area else np.array([(lesion.x, lesion.y)])
    return bool(zones.shares(points)[cells].sum() >= _MOSTLY)


def _signs(
    eye: Eye, charts: Sequence[Chart], levels: _Levels, confirmed: Collection[str]
) -> set[str]:
    before, after = ([x for chart in each for x in chart.lesions] for each in (eye.charts, charts))
    by_model = {lesion.sightings for lesion in before if lesion.sightings}
    counted = {lesion.kind for lesion in after}
    lost = {lesion.kind for lesion in before} - counted
    lost |= {sign for sign in eye.signs if _cleared_cells(levels, sign, "").all()}
    gained = {lesion.kind for lesion in after if lesion.sightings not in by_model}
    gained |= counted.intersection(confirmed)
    gained |= {SCALES[name].sign for name, level in levels.items() if level}
    return ((set(eye.signs) - lost) | gained) & SIGNS.keys()


def _with_entries(name: str, measured: Grade | None, levels: _Levels, eye: Eye) -> Grade:
    scale = SCALES[name]
    measured = measured or _unmeasured(scale, eye)
    level = levels.get(name)
    if any(scale.contains(SCALES[other]) for other in levels if levels[other]):
        level = level or measured.level or 1
    elif _cleared_cells(levels, scale.sign, scale.trait)[scale.zone.cells].all():
        level = 0
    if level is None or (level == measured.level and name not in levels):
        return measured
    value = measured.value if level == measured.level else 0 if scale.unit and not level else None
    return Grade(scale.categories[level], level, value, measured.seen, entered=True)


def _center_reconciled(grades: Mapping[str, Grade], levels: _Levels) -> dict[str, Grade]:
    """The foveal zone is one disc area of the macula, so a third of it is over 1/3 there too."""
    macula, fovea = "macular_whitening", "foveal_whitening"
    name, level = (fovea, 1) if macula in levels else (macula, 2)
    if name in levels or grades[macula].level != 1 or (grades[fovea].level or 0) < 2:
        return {}
    category = SCALES[name].categories[level]
    return {name: Grade(category, level, seen=grades[name].seen, entered=True)}


def _unmeasured(scale: Scale, eye: Eye) -> Grade:
    """In an eye with no gradable photograph."""
    return Grade(NOT_SEEN if scale.sign in (eye.assessed or SIGNS) else NOT_ASSESSED)
