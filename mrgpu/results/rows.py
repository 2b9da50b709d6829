"""Results as flat rows: dictionaries by the codebook's column names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from mrgpu.core.identity import Entry
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.results import Change, Eye, Grade, Patient, Unplaced
from mrgpu.results.codebook import measurement_name
from mrgpu.results.lesions import sightings

Row = dict[str, object]

_CHANGE_KEY = ("patient", "eye", "visit_before", "visit_after")
_PLACE = ("zone", "quadrant", "fovea_distance_dd")
_LESION_FIELDS = ("kind", "trait", "x", "y", *_PLACE)


def image_row(entry: Entry) -> Row:
    finding = entry.finding
    return {
        **vars(finding),
        **finding.sign_columns(),
        **vars(entry.identity),
        "pictures": entry.pictures,
        "field_degrees": entry.field_degrees and float(entry.field_degrees),
        "inverted": "yes" if entry.inverted else "no",
        "note": entry.note,
        **entry.kept,
    }


def lesion_rows(eye: Eye, entries: Sequence[Entry]) -> Iterator[Row]:
    for entry, seen in zip(entries, sightings(eye, entries), strict=True):
        for each in seen:
            yield {
                "path": entry.finding.path,
                **vars(each.lesion),
                **{name: each.whole and getattr(each.whole, name) for name in _PLACE},
                "eye_lesion": each.number,
                "counted": "yes" if each.lesion.counted else "no",
                "source": each.source,
            }


def shared_cells(kept: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """The kept cells of an eye or a patient: those on which its photographs do not disagree."""
    values: dict[str, set[str]] = {}
    for cells in kept:
        for name, text in cells.items():
            if text:
                values.setdefault(name, set()).add(text)
    return {name: texts.pop() for name, texts in values.items() if len(texts) == 1}


def _grade_cells(grades: Mapping[str, Grade]) -> Row:
    cells: Row = {}
    for name, scale in SCALES.items():
        grade = grades.get(name)
        cells[name] = grade and grade.category
        if scale.unit:
            cells[measurement_name(name)] = grade and grade.value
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
        "reviewed": subject.review,
        "graders": subject.graders,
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


def review_rows(model: Eye, own: Mapping[str, Eye], states: Mapping[str, str]) -> Iterator[Row]:
    """The `model`'s eye as each grader has it. `own` and `states` are by grader."""
    for grader, eye in own.items():
        yield (
            eye_row(eye)
            | {"eye": model.eye, "side": eye.eye, "grader": grader}
            | {"state": states[grader]}
        )


def patient_row(patient: Patient) -> Row:
    eyes = tuple(eye or "unknown" for eye in patient.eyes)
    return {"patient": patient.patient, **_result_cells(patient), "eyes": eyes}


def change_row(change: Change) -> Row:
    """Counts and areas for each sign, over the retina seen at both visits."""
    row: Row = {**_change_key(change), "reason": change.reason, "shared_da": change.shared_da}
    for sign in (name for name in SIGNS if SIGNS[name].outlined):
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
