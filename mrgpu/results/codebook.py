"""The codebook: the one definition of every column of a run's tables.

The columns of signs and grades are made from `SIGNS` and `SCALES`. Programs may read columns by
position, so a new column goes at the end of its table.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import NOT_ASSESSED, NOT_SEEN, SCALES, Scale
from mrgpu.eye.grading.zones import QUADRANTS, RINGS
from mrgpu.eye.results import Result, Status

Type = Literal["string", "integer", "number"]


@dataclass(frozen=True)
class Column:
    """A cell is empty, or of `type`. With `categories`, it is one of those or of `unknown`.

    `ordered` categories rise with severity. `unknown` are words for why there is no value.
    """

    name: str
    meaning: str
    type: Type = "string"
    unit: str = ""
    categories: tuple[str, ...] = ()
    ordered: bool = False
    unknown: tuple[str, ...] = ()


TABLES = {
    "images": "A row for each photograph, failures included",
    "lesions": "A row for each lesion in each photograph",
    "eyes": "A row for each eye and visit",
    "patients": "A row for each known patient and visit",
    "changes": "A row for each eye and pair of successive visits",
    "lesion_changes": "A row for each lesion in each pair of successive visits",
    "reviews": "A row for each eye, visit and grader who has started on it",
}
WITH_KEPT = ("images", "eyes", "patients")
"""The tables that end with the columns kept from the manifest."""

_PX, _DD, _DA = "pixels", "disc diameters", "disc areas"
_SCORE, _SHARE = "score from 0 to 1", "share from 0 to 1"
_UNITS: dict[str, tuple[Type, str]] = {
    "count": ("integer", "lesions"),
    "segments": ("integer", "vessel segments"),
    "share": ("number", _SHARE),
    "da": ("number", _DA),
}
_SIDES, _NO_YES = ("left", "right"), ("no", "yes")
# The columns of signs and grades that follow these in their tables go last.
_LAST_FIXED_SIGN, _LAST_FIXED_GRADE = "discoloration", "papilledema"

_PATH = Column("path", "The photograph, as the command reached it. It joins the tables")
_PATIENT = Column("patient", "The patient's label or pseudonym")
_EYE = Column("eye", "The side", categories=_SIDES)
_VISIT = Column("visit", "The visit's name, or its date as YYYY-MM-DD")
_SIGNS = Column("signs", "The signs that were found, joined by ;")
_MR_SCORE = Column("mr_score", "The signs' scores, fused. It is no probability", "number", _SCORE)
_GRADERS = Column("graders", "Those who have worked on it, joined by ;")
_TRAIT = Column("trait", "white_centered for a hemorrhage; orange or white for a vessel")
_PLACE = (
    Column("zone", "The zone of its center", categories=RINGS),
    Column("quadrant", "The quadrant of its center, around the fovea", categories=QUADRANTS),
    Column("fovea_distance_dd", "From its center to the fovea's", "number", _DD),
)
_CHANGE_KEY = (
    _PATIENT,
    _EYE,
    Column("visit_before", "The earlier visit"),
    Column("visit_after", "The later visit"),
)


def columns(table: str) -> tuple[Column, ...]:
    """Those of one of the `TABLES`, in order."""
    makers = (_images, _lesions, _eyes, _patients, _changes, _lesion_changes, _reviews)
    return tuple(dict(zip(TABLES, makers, strict=True))[table]())


def names(table: str) -> tuple[str, ...]:
    return tuple(column.name for column in columns(table))


def reserved() -> set[str]:
    """The names that a kept column may not have."""
    return {name for table in WITH_KEPT for name in names(table)}


def kept_column(name: str, kind: Type) -> Column:
    return Column(name, "Kept from the manifest. Empty where photographs disagree", kind)


def measurement_name(grade: str) -> str:
    """The column of the measurement behind a grade whose scale has a unit."""
    scale = SCALES[grade]
    return f"{scale.sign if grade == f'{scale.sign}s' else grade}_{scale.unit}"


def _images() -> Iterator[Column]:
    of_signs = {column.name: column for column in _sign_columns()}
    yield _PATH
    yield Column("status", "Whether it could be graded", categories=("ok", "ungradable", "error"))
    yield Column("reason", "Why its status is not ok")
    yield Column("result", "Empty unless its status is ok", categories=("signs_found", "no_signs"))
    yield from (_SIGNS, _MR_SCORE)
    yield from map(of_signs.pop, ("hemorrhage_score", "hemorrhage_count", "white_centered_count"))
    yield from map(of_signs.pop, ("whitening_score", "discoloration_score"))
    yield from _point("disc_", "The optic disc's center")
    yield from _point("fovea_", "The fovea's center")
    yield Column("disc_diameter_px", "The unit of sizes: the disc's diameter", "number", _PX)
    yield Column("laterality", "The side, as seen in the photograph", categories=_SIDES)
    yield of_signs.pop("discolored_segment_count")
    yield Column("gradable_share", "The part of the field that could be graded", "number", _SHARE)
    yield from (_PATIENT, _EYE, _VISIT, Column("camera", "The camera's name"))
    yield Column("pictures", "With --maps: its folder, relative to the results")
    yield Column("field_degrees", "The field of view, where it was stated", "number", "degrees")
    yield Column(
        "inverted", "Whether it was stated to be turned by 180 degrees", categories=_NO_YES
    )
    yield Column("note", "Why it may not be this patient's")
    yield from of_signs.values()


def _sign_columns() -> Iterator[Column]:
    for name, sign in SIGNS.items():
        yield Column(f"{name}_score", f"{sign.title}: the sign's score", "number", _SCORE)
        for count in sign.counts:
            which = f" that are {_words(count.trait)}" if count.trait else ""
            meaning = f"{sign.title}: the counted lesions{which}, before any review"
            yield Column(count.column, meaning, *_UNITS["count"])


def _lesions() -> Iterator[Column]:
    yield from (_PATH, _kind(), *_point("", "Its center"))
    yield Column("area_px", "Its area in the photograph", "integer", "square pixels")
    yield Column("score", "How much it looks like its sign", "number", _SCORE)
    yield _TRAIT
    yield Column("color", "Its mean color as photographed, as #rrggbb")
    yield Column("diameter_dd", "The diameter of a circle of the same area", "number", _DD)
    yield from _PLACE
    yield Column("eye_lesion", "A number in the eye and visit, shared by its sightings", "integer")
    yield Column("counted", "Whether it is part of the eye's grades", categories=_NO_YES)
    yield Column("reason", "Why it is not counted")
    yield Column("source", "Who outlined it", categories=("model", "grader"))


def _eyes() -> Iterator[Column]:
    fixed, later = _split(SCALES, _LAST_FIXED_GRADE)
    yield from (_PATIENT, _EYE, *_outcome(), *_grades(fixed))
    yield Column("photographs", "The paths of all its photographs, joined by ;")
    yield Column("not_placed", "The photographs that were left out, with their reasons")
    yield Column("side_conflicts", "The photographs that look like the other eye")
    yield _GRADERS
    yield from _grades(later)


def _patients() -> Iterator[Column]:
    fixed, later = _split(SCALES, _LAST_FIXED_GRADE)
    yield from (_PATIENT, *_outcome(), *_grades(fixed))
    yield Column("eyes", "The eyes that were photographed, joined by ;")
    yield _GRADERS
    yield from _grades(later)


def _reviews() -> Iterator[Column]:
    of_eyes = {column.name: column for column in _eyes()}
    yield from (_PATIENT, _EYE, _VISIT, of_eyes["photographs"])
    yield Column("grader", 'The name given to --grader. An adjudicator\'s ends in "(adjudicator)"')
    yield Column("state", "How far this grader is", categories=("in_progress", "finished"))
    yield Column("side", "The side, after any correction by this grader", categories=_SIDES)
    yield from (of_eyes["result"], _SIGNS, *_grades(SCALES))


def _outcome() -> Iterator[Column]:
    yield _VISIT
    yield Column("result", "The result from all photographs", categories=get_args(Result))
    yield Column("reason", "Why it is ungradable, and anything else that limits the result")
    yield from (_SIGNS, _MR_SCORE)
    yield Column(
        "lower_bound",
        "Whether photographs that were left out may hold more lesions",
        categories=_NO_YES,
    )
    yield Column(
        "reviewed",
        "Whether graders have finished it, and agree",
        categories=(*_NO_YES, "partly", "disputed"),
    )


def _grades(scales: Mapping[str, Scale]) -> Iterator[Column]:
    for name, scale in scales.items():
        grade = Column(name, f"Clinical grade: {_words(name)}", categories=scale.categories)
        yield replace(grade, ordered=bool(scale.categories), unknown=(NOT_SEEN, NOT_ASSESSED))
        if scale.unit:
            meaning = f"The measurement behind the grade {name}"
            yield Column(measurement_name(name), meaning, *_UNITS[scale.unit])
        if scale.min_seen is not None:
            meaning = f"The part of the zone of {name} that could be seen"
            yield Column(f"{name}_seen", meaning, *_UNITS["share"])


def _changes() -> Iterator[Column]:
    fixed, later = _split(SIGNS, _LAST_FIXED_SIGN)
    yield from _CHANGE_KEY
    yield Column("reason", "Why the visits could not be compared")
    yield Column("shared_da", "The retina that was seen at both visits", "number", _DA)
    yield from _sign_changes(fixed)
    yield Column("not_placed", "The photographs that were left out of the comparison")
    yield from _sign_changes(later)


def _sign_changes(signs: Iterable[str]) -> Iterator[Column]:
    areas = {"before": "at the earlier visit", "after": "at the later visit", "change": "gained"}
    for name in (name for name in signs if SIGNS[name].outlined):
        title = SIGNS[name].title
        for status in get_args(Status):
            meaning = f"{title}: lesions that are {_words(status)}"
            yield Column(f"{name}_{status}", meaning, *_UNITS["count"])
        for when, words in areas.items():
            meaning = f"{title}: the area {words}, in the shared retina"
            yield Column(f"{name}_{when}_da", meaning, *_UNITS["da"])


def _lesion_changes() -> Iterator[Column]:
    yield from _CHANGE_KEY
    yield Column("status", "What became of the lesion", categories=get_args(Status))
    yield from (_kind(), _TRAIT, *_point("", "Its center at the earlier visit"), *_PLACE)
    yield Column("area_before_da", "Its area at the earlier visit, if outlined", "number", _DA)
    yield Column("area_after_da", "Its area at the later visit, if outlined", "number", _DA)
    yield Column("area_change_da", "The later area less the earlier", "number", _DA)


def _kind() -> Column:
    outlined = tuple(name for name, sign in SIGNS.items() if sign.outlined)
    return Column("kind", "The lesion's sign", categories=outlined)


def _point(prefix: str, what: str) -> Iterator[Column]:
    for axis, edge in (("x", "left"), ("y", "top")):
        meaning = f"{what}, from the {edge} of the upright photograph"
        yield Column(prefix + axis, meaning, "number", _PX)


def _split[Value](
    table: Mapping[str, Value], last: str
) -> tuple[dict[str, Value], dict[str, Value]]:
    items, end = list(table.items()), list(table).index(last) + 1
    return dict(items[:end]), dict(items[end:])


def _words(name: str) -> str:
    return name.replace("_", " ")
