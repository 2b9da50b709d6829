"""One thing that a grader said. The pages make the same records: see report/static/said.js."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
from cattrs.preconf.json import make_converter

from mrgpu.core.finding import Lesion, Outline
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.shapes import move_outline, outline_of
from mrgpu.eye.warp import DEGREES, Warp

ADJUDICATOR = " (adjudicator)"
"""Ends the name under which a person settles, so that their own grading stays as it was."""
LANDMARKS = ("disc", "diameter", "fovea")
CONVERTER = make_converter(detailed_validation=False)

_YES = ("yes",)
_ANSWERS = {
    "lesion": ("accepted", "rejected", "undecided"),
    "drawn": ("accepted", "rejected"),
    **dict.fromkeys(LANDMARKS, _YES),
    "complete": _YES,
    "ungradable": _YES,
    "stranger": _YES,
    "side": ("left", "right"),
    "grade": (),
    "finished": _YES,
}
_CORNERS = {"lesion": 3, "drawn": 3, "disc": 1, "diameter": 2, "fovea": 1}
_MAX_COORDINATE = 1e6


@dataclass(frozen=True)
class Decision:
    """The `answer` of a `grader` on a `subject`. An empty answer takes the earlier ones back.

    | subject | is about | answer |
    |---|---|---|
    | lesion ID, drawn ID | the model's or the grader's `outline` | accepted, rejected, undecided |
    | disc, fovea, diameter | the center, or the disc's two edges, in `outline` | yes |
    | complete SIGN | whether all of the photograph was searched for that sign | yes |
    | ungradable, stranger EYE | whether the photograph is left out, or is not of that eye | yes |
    | side, grade NAME | the eye | left or right, a category |
    | finished | the eye, whose `grades` it records | yes |

    `photograph` is the file's SHA-256, and `path` only names it in messages. What is about the eye
    is said of each of its photographs. `eye` and `group` are the eye's key and its `group_of` at
    that time. Points are in the frame that `warp` takes the photograph's pixels to.
    """

    photograph: str
    subject: str
    answer: str
    grader: str
    time: datetime
    path: str = ""
    eye: str = ""
    group: str = ""
    blind: bool = False
    kind: str = ""
    trait: str = ""
    outline: Outline = field(default=(), repr=False)
    holes: tuple[Outline, ...] = field(default=(), repr=False)
    warp: Warp = field(default=Warp(), repr=False)
    grades: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def topic(self) -> str:
        """The subject's first word."""
        return self.subject.partition(" ")[0]

    @property
    def name(self) -> str:
        """The rest of the subject."""
        return self.subject.partition(" ")[2]

    @property
    def is_about_eye(self) -> bool:
        return self.topic in ("side", "grade", "finished")

    def in_frame(self, warp: Warp) -> "Decision":
        """With its points in another frame. `Warp()` gives the photograph's own pixels."""
        if warp == self.warp or not self.outline:
            return replace(self, warp=warp)
        outline, *holes = (
            move_outline(outline_of(self.warp.invert(edge)), warp)
            for edge in (self.outline, *self.holes)
        )
        return replace(self, warp=warp, outline=outline, holes=tuple(holes))

    def check(self) -> None:
        """Raises `ValueError` if no page could have made this."""
        if self.time.tzinfo is None:
            raise ValueError("a time has no zone")
        if not (self.photograph + self.subject + self.grader).isprintable():
            raise ValueError("a name is not plain text")
        if self.topic not in _ANSWERS or (self.topic == "grade" and self.name not in SCALES):
            raise ValueError(f"{self.subject!r} is no known subject")
        answers = SCALES[self.name].categories if self.topic == "grade" else _ANSWERS[self.topic]
        if self.answer and self.answer not in answers:
            raise ValueError(f"{self.answer!r} is no answer for {self.subject!r}")
        if self.answer and len(self.outline) < _CORNERS.get(self.topic, 0):
            raise ValueError(f"{self.subject!r} has no outline")
        if self.answer and self.topic in ("lesion", "drawn") and self.kind not in SIGNS:
            raise ValueError("a lesion is of no known kind")
        check_points([point for edge in (self.outline, *self.holes) for point in edge], self.warp)
        if self.answer and self.topic == "diameter" and self.outline[0] == self.outline[1]:
            raise ValueError("the disc has no size")


def check_points(points: Iterable[tuple[float, float]], warp: Warp) -> None:
    """Raises `ValueError` unless the warp takes the points back to near its photograph."""
    if not (3 <= len(warp.weights) <= len(DEGREES) and warp.radius > 0):
        raise ValueError("a warp is incomplete")
    given = np.array([warp.center, *points])
    numbers = np.concatenate([given.ravel(), np.ravel(warp.weights), [warp.radius]])
    if not (abs(numbers) < _MAX_COORDINATE).all():
        raise ValueError("a point is far outside the photograph, or is not a number")
    if not (abs(warp.invert(given)) < _MAX_COORDINATE).all():
        raise ValueError("a point is far outside the photograph")


def subject_of(lesion: Lesion) -> str:
    """The same for the same outline, in any run."""
    corners = np.rint(10 * np.array([(lesion.x, lesion.y), *lesion.outline])).astype("<i4")
    return "lesion " + hashlib.sha256(lesion.kind.encode() + corners.tobytes()).hexdigest()[:12]


def group_of(digests: Iterable[str]) -> str:
    """Names a set of photographs. Those that could not be read have no digest, and no part."""
    return hashlib.sha256("".join(sorted(set(digests))).encode()).hexdigest()[:16]
