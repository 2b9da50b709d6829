"""The table of clinical grades. A new sign needs only its rows here.

The categories are those of Barrera et al., eLife 2018;7:e32208. The peripheral cut-offs and the
shares that must be seen are this project's convention.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mrgpu.core.signs import WHITE_CENTERED
from mrgpu.eye.grading.zones import FOVEA, MACULA, QUADRANTS, RETINA, Zone
from mrgpu.eye.results import Grade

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
    """One grade: of the counted lesions of a `sign` that have the `trait` and lie in the `zone`.

    The `unit` says what is measured:

    - "da": their area, in disc areas;
    - "share": their share of the sign's lesions if there is a trait, and else of the zone's area;
    - "": nothing, as the sign is one judgement for the eye;
    - any other word: their number.

    Zero is the first of the `categories`, anything more the second, and each of the `cutoffs`
    that is exceeded adds one.
    """

    sign: str
    unit: str
    categories: tuple[str, ...]
    cutoffs: tuple[float, ...] = ()
    trait: str = ""
    zone: Zone = RETINA

    @property
    def min_seen(self) -> float | None:
        """The share of its zone that must be seen to call it clear. None for the whole eye."""
        if self.zone == RETINA:
            return None
        return MIN_SEEN_QUADRANT if self.zone.quadrant else MIN_SEEN_CENTER

    @property
    def is_share_of_lesions(self) -> bool:
        return self.unit == "share" and bool(self.trait)

    def grade(self, value: float | None, seen: float | None) -> Grade:
        hidden = self.min_seen is not None and (seen or 0) < self.min_seen
        if value is None or (hidden and not value):
            return Grade(NOT_SEEN, seen=seen)
        level = sum(value > cutoff for cutoff in (0, *self.cutoffs))
        return Grade(self.categories[level], level, value if self.unit else None, seen)

    def contains(self, other: "Scale") -> bool:
        """Whether every lesion of the `other` grade belongs to this one too."""
        same_kind = self.sign == other.sign and self.trait in ("", other.trait)
        return same_kind and bool(self.zone.cells[other.zone.cells].all())


_PRESENCE = ("absent", "present")
_THIRDS = ("none", "under 1/3", "1/3 to 2/3", "over 2/3")
_DISC_AREAS = ("none", "under 1/3", "1/3 to 1", "over 1")
# Spreadsheets would turn "1-5" and "6-20" into dates.
_COUNTS = ("none", "1 to 5", "6 to 20", "21 to 50", "over 50")

SCALES = {
    "hemorrhages": Scale("hemorrhage", "count", _COUNTS, (5, 20, 50)),
    "white_centered": Scale("hemorrhage", "share", _PRESENCE, trait=WHITE_CENTERED),
    "whitening": Scale("whitening", "da", _PRESENCE),
    "macular_whitening": Scale("whitening", "da", _DISC_AREAS, (1 / 3, 1), zone=MACULA),
    "foveal_whitening": Scale("whitening", "share", _THIRDS, (1 / 3, 2 / 3), zone=FOVEA),
    **{
        f"{quadrant}_whitening": Scale(
            "whitening",
            "da",
            tuple("0123"),
            PERIPHERAL_CUTOFFS_DA,
            zone=Zone(("periphery",), quadrant),
        )
        for quadrant in QUADRANTS
    },
    **{
        f"{trait}_vessels": Scale("discoloration", "segments", _PRESENCE, trait=trait)
        for trait in VESSEL_TRAITS
    },
    **{
        f"{quadrant}_{trait}_vessels": Scale(
            "discoloration", "segments", _PRESENCE, trait=trait, zone=Zone(quadrant=quadrant)
        )
        for trait in VESSEL_TRAITS
        for quadrant in QUADRANTS
    },
    "papilledema": Scale("papilledema", "", _PRESENCE),
}
"""Every grade by name, in the order of the tables. A sign's first row is of the whole eye."""


def worst(gradings: Sequence[Mapping[str, Grade]]) -> dict[str, Grade]:
    """Each grade at its worst. A share of lesions stays with the count that it is a share of."""
    if not gradings:
        return {}
    grades: dict[str, Grade] = {}
    has_most: dict[str, Mapping[str, Grade]] = {}
    for name, scale in SCALES.items():
        worse = max(gradings, key=lambda grading: _severity(grading[name]))
        beside_count = has_most.setdefault(scale.sign, worse)[name]
        keep = scale.is_share_of_lesions and beside_count.level
        grades[name] = beside_count if keep else worse[name]
    return grades


def _severity(grade: Grade) -> tuple[int, float, float]:
    return -1 if grade.level is None else grade.level, grade.value or 0, grade.seen or 0
