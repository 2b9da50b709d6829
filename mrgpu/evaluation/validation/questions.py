"""What is asked about a retina: the disease, each sign and each grade. An answer is a level."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import NOT_ASSESSED, NOT_SEEN, SCALES, Scale
from mrgpu.eye.grading.zones import FOVEA, RETINA

Answers = dict[str, int]
"""The index of a category, by question. 0 is absent, and what is unknown is left out."""

MR = "mr"

_PRESENCE = ("absent", "present")
_UNKNOWN = ("", "?", "-", "unknown", "ungradable", "cannot grade", NOT_SEEN, NOT_ASSESSED)
_NO = ("0", "no", "n", "false", "negative", "absent", "none", "no signs")
_YES = ("1", "yes", "y", "true", "positive", "present", "mr", "signs found")
_SPELLINGS = (
    (r"_", " "),
    (r"(?<=\d)\s*(?:[-\u2010-\u2015]|to)\s*(?=\d)", " to "),
    (r"^(<|less than)\s*", "under "),
    (r"^(>|more than)\s*", "over "),
    (r"\s*(da|dis[ck] areas?)$", ""),
    (r"^(\d+)\.0+$", r"\1"),
)
_DATE = re.compile(r"\d+ to \d+ to \d+|\d+/\d+/\d+|\d[-. ]+[^\W\d]{3}\b|^[^\W\d]{3}[-. ]+\d")


@dataclass(frozen=True)
class Question:
    """`sign` is the one that it is about, and is empty for the disease."""

    name: str
    title: str
    sign: str
    categories: tuple[str, ...] = _PRESENCE

    def parse(self, cell: str) -> int | None:
        """The level that a grader wrote, or None for unknown. Raises ValueError for other text."""
        text = " ".join(cell.casefold().split())
        for pattern, standard in _SPELLINGS:
            text = re.sub(pattern, standard, text)
        is_binary = len(self.categories) == 2
        if text in _UNKNOWN:
            return None
        if text in self.categories:
            return self.categories.index(text)
        if text in _NO or (is_binary and text in _YES):
            return int(text in _YES)
        choices = "yes or no" if is_binary else f"one of {', '.join(map(repr, self.categories))}"
        hint = ". A spreadsheet may have made a date of it" * bool(_DATE.search(text))
        if text in _YES:
            hint = f". For yes or no, name the column {self.sign}"
        raise ValueError(f"{self.name} is {cell!r}: write {choices}, or leave it empty{hint}")


def questions() -> dict[str, Question]:
    """By the name of their column. A grade with its sign's name is that sign's presence."""
    grades = {
        name: Question(name, name.replace("_", " ").capitalize(), scale.sign, scale.categories)
        for name, scale in SCALES.items()
        if scale.categories and name not in SIGNS
    }
    signs = {name: Question(name, f"{sign.title}, any", name) for name, sign in SIGNS.items()}
    return {MR: Question(MR, "Retinopathy", ""), **signs, **grades}


class Implications:
    """What the answers in some `columns` say of the signs and the disease, where those have none.

    `sources` has the columns that each is read from. A sign is read from its grades only if they
    cover the whole retina, so that they can also rule it out.
    """

    def __init__(self, columns: Collection[str]) -> None:
        self._own = {
            sign: [q.name for q in questions().values() if q.sign == sign and q.name in columns]
            for sign in SIGNS
        }
        self._covers = {
            sign: [cover for cover in _covers(sign) if cover <= set(columns)] for sign in SIGNS
        }
        sources = {sign: own for sign, own in self._own.items() if self._covers[sign]}
        sources[MR] = [name for own in self._own.values() for name in own]
        self.sources = {name: own for name, own in sources.items() if own and name not in columns}

    def complete(self, stated: Mapping[str, int]) -> Answers:
        answers = dict(stated)
        for sign, covers in self._covers.items():
            if covers and any(stated.get(name) for name in self._own[sign]):
                answers.setdefault(sign, 1)
            elif any(_rules_out(cover, stated) for cover in covers):
                answers.setdefault(sign, 0)
        if MR in self.sources:
            graded = {sign: set(own) for sign, own in self._own.items() if own}
            if any(stated.get(name) for name in self.sources[MR]):
                answers.setdefault(MR, 1)
            elif all(answers.get(s) == 0 or _rules_out(own, stated) for s, own in graded.items()):
                answers.setdefault(MR, 0)
        return answers


def contradictions(answers: Mapping[str, int]) -> Iterator[str]:
    """Where there is said to be none of a sign, and yet some in a part of the retina."""
    scales = {sign: Scale(sign, "", _PRESENCE) for sign in SIGNS} | SCALES
    known = [name for name in answers if name in scales]
    for whole in (name for name in known if not answers[name]):
        parts = (name for name in known if answers[name] and scales[whole].contains(scales[name]))
        if part := next(parts, None):
            yield f"{whole} says that there is none, but {part} says that there is some"


def _covers(sign: str) -> Iterator[set[str]]:
    """Sets of grades that together see every lesion of a sign: anywhere, or zone by zone."""
    own = {name: scale for name, scale in SCALES.items() if scale.sign == sign}
    # A sign with no grade for all of its lesions has one for each trait.
    own = {name: scale for name, scale in own.items() if not scale.trait} or own
    whole = {name for name, scale in own.items() if scale.zone == RETINA}
    zoned = {name for name, scale in own.items() if scale.zone not in (RETINA, FOVEA)}
    yield from filter(None, (whole, zoned))


def _rules_out(grades: set[str], answers: Mapping[str, int]) -> bool:
    """Graders seldom record every small zone, so an unknown one does not stand in the way."""
    unknown = [SCALES[name].zone if name in SCALES else RETINA for name in grades - answers.keys()]
    return (
        len(unknown) < len(grades)
        and all(zone == FOVEA or zone.quadrant for zone in unknown)
        and not any(answers.get(name) for name in grades)
    )
