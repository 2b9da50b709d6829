"""Eyes, patients and changes as flat rows: dictionaries with the keys of their `*_COLUMNS`."""

from collections.abc import Iterator, Mapping

from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.results import Change, Eye, Grade, Patient, Unplaced

Row = dict[str, object]


def _grade_cells(grades: Mapping[str, Grade]) -> Row:
    cells: Row = {}
    for name, scale in SCALES.items():
        grade = grades.get(name)
        cells[name] = grade and grade.category
        if scale.unit:
            column = "hemorrhage_count" if name == "hemorrhages" else f"{name}_{scale.unit}"
            cells[column] = grade and grade.value
        if scale.min_seen is not None:
            cells[f"{name}_seen"] = grade and grade.seen
    return cells


def _result_cells(subject: Eye | Patient) -> Row:
    return {
        "visit": subject.visit,
        "result": subject.result,
        "reason": subject.reason,
        "signs": subject.signs,
        "mr_score": subject.mr_score,
        "lower_bound": ("yes" if subject.lower_bound else "no") if subject.grades else None,
        "reviewed": "yes" if subject.reviewed else "no",
        **_grade_cells(subject.grades),
    }


def _reasons(photographs: tuple[Unplaced, ...]) -> tuple[str, ...]:
    return tuple(f"{each.path}: {each.reason}" for each in photographs)


def eye_row(eye: Eye) -> Row:
    return {
        "patient": eye.patient,
        "eye": eye.eye,
        **_result_cells(eye),
        "photographs": eye.paths,
        "not_placed": _reasons(eye.unplaced),
        "side_conflicts": eye.side_conflicts,
    }


def patient_row(patient: Patient) -> Row:
    eyes = tuple(eye or "unknown" for eye in patient.eyes)
    return {"patient": patient.patient, **_result_cells(patient), "eyes": eyes}


def zone_cells(eye: Eye) -> dict[tuple[int, int], Row]:
    """The `ZONE_COLUMNS` of every photograph's lesions, by its number and the lesion's index.

    The sightings of one lesion share its `eye_lesion` number.
    """
    lesions = [
        (lesion, counted)
        for chart in eye.charts
        for group, counted in ((chart.lesions, "yes"), (chart.outvoted, "no"))
        for lesion in group
    ]
    return {
        sighting: {
            "zone": lesion.zone,
            "quadrant": lesion.quadrant,
            "fovea_distance_dd": lesion.fovea_distance_dd,
            "eye_lesion": number,
            "counted": counted,
        }
        for number, (lesion, counted) in enumerate(lesions, 1)
        for sighting in lesion.sightings
    }


def change_row(change: Change) -> Row:
    """Counts and areas for each sign, over the retina seen at both visits."""
    row: Row = {**_change_key(change), "reason": change.reason, "shared_da": change.shared_da}
    for sign in SIGNS:
        lesions = [each for each in change.lesions if each.lesion.kind == sign]
        # A persisting lesion that was outlined at one visit only is taken as unchanged.
        areas = [
            (each.area_before_da or 0.0, each.area_after_da or 0.0)
            if None not in (each.area_before_da, each.area_after_da)
            else (each.lesion.area_da or 0.0,) * 2
            for each in lesions
            if each.status != "not_compared"
        ]
        before, after = (sum(pair[visit] for pair in areas) for visit in (0, 1))
        cells = {
            **{str(status): count for status, count in change.counts(sign).items()},
            "before_da": before,
            "after_da": after,
            "change_da": after - before,
        }
        known = sign in change.assessed
        row |= {f"{sign}_{name}": cell if known else None for name, cell in cells.items()}
    return row | {"not_placed": _reasons(change.left_out)}


def lesion_change_rows(change: Change) -> Iterator[Row]:
    for each in change.lesions:
        before, after = each.area_before_da, each.area_after_da
        yield {
            **_change_key(change),
            "status": each.status,
            **{name: getattr(each.lesion, name) for name in _LESION_FIELDS},
            "area_before_da": before,
            "area_after_da": after,
            "area_change_da": None if before is None or after is None else after - before,
        }


def _change_key(change: Change) -> Row:
    return {name: getattr(change, name) for name in _CHANGE_KEY}


_CHANGE_KEY = ("patient", "eye", "visit_before", "visit_after")
_LESION_FIELDS = ("kind", "trait", "x", "y", "zone", "quadrant", "fovea_distance_dd")

EYE_COLUMNS = tuple(eye_row(Eye("", "", "", "ungradable")))
PATIENT_COLUMNS = tuple(patient_row(Patient("", "", "ungradable", "", (), None, (), False, {})))
ZONE_COLUMNS = ("zone", "quadrant", "fovea_distance_dd", "eye_lesion", "counted")
CHANGE_COLUMNS = tuple(change_row(Change("", "", "", "")))
LESION_CHANGE_COLUMNS = (
    *_CHANGE_KEY,
    "status",
    *_LESION_FIELDS,
    *(f"area_{when}_da" for when in ("before", "after", "change")),
)
