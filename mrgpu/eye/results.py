"""What is said about an eye, a patient and the change between visits. Unknown values are None."""

from dataclasses import dataclass, field
from typing import Literal, get_args

import mrgpu
from mrgpu.core.finding import Outline
from mrgpu.eye.warp import Warp

Point = tuple[float, float]
Result = Literal["signs_found", "no_signs", "ungradable"]
ReviewState = Literal["no", "partly", "disputed", "yes"]
Status = Literal["new", "persisting", "resolved", "not_compared"]

APART = (
    "its vessels match none of the placed photographs: it shows another eye, overlaps them too "
    "little, or is too blurred"
)
"""The reason for a photograph that was read, and could not be joined."""


@dataclass(frozen=True)
class Layout:
    """How an eye's photographs, numbered in order, fit together.

    Each of the `groups` pairs photographs with the warps into its frame, which is that of the
    first. The main group comes first, and `reasons` say why the others could not be joined to it.
    """

    groups: tuple[tuple[tuple[int, Warp], ...], ...]
    reasons: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True)
class Placement:
    """An eye's `photograph`, by number. `path` is its finding's, and `file` is where to read it.

    `warp` takes its own pixels to the chart's frame, where `outline` is the edge of its field.
    `span_dd` is that field's width in disc diameters, and `degrees` its width as the user stated.
    """

    photograph: int
    path: str
    file: str
    outline: Outline = field(repr=False)
    warp: Warp = field(default=Warp(), repr=False)
    span_dd: float = 0.0
    lit: tuple[Outline, ...] = field(default=(), repr=False)
    degrees: float | None = None

    @property
    def seen(self) -> tuple[Outline, ...]:
        """Retina inside an odd number of these could show a lesion."""
        return self.lit or (self.outline,)


@dataclass(frozen=True)
class Landmarks:
    """In a chart's frame. `side`, "left", "right" or "", orients a chart that lacks the disc.

    An `inverted` chart is turned by 180 degrees, as through an indirect lens.
    """

    disc: Point | None
    fovea: Point | None
    disc_diameter_px: float
    side: str = ""
    inverted: bool = False


@dataclass(frozen=True)
class EyeLesion:
    """One lesion, however many photographs show it, in a chart's frame.

    `sightings` are pairs of a photograph's number and an index into its finding's lesions.
    `views` is the number of photographs that show its place. The fields from `zone` to
    `area_da` follow from the landmarks: "dd" is disc diameters and "da" disc areas. `holes` are the
    edges of spared retina within the outline. `reason` says why it is not counted.
    """

    kind: str
    x: float
    y: float
    area_px: float
    score: float
    trait: str = ""
    color: str = ""
    outline: Outline = field(default=(), repr=False)
    sightings: tuple[tuple[int, int], ...] = ()
    views: int = 1
    zone: str = ""
    quadrant: str = ""
    fovea_distance_dd: float | None = None
    diameter_dd: float | None = None
    area_da: float | None = None
    holes: tuple[Outline, ...] = field(default=(), repr=False)
    reason: str = ""

    @property
    def counted(self) -> bool:
        return not self.reason


@dataclass(frozen=True)
class Chart:
    """Photographs placed together. Their frame is the pixels of the first of the `fields`.

    Only the `lesions` are counted and graded. Each of the `candidates` has the reason why not.
    """

    fields: tuple[Placement, ...]
    landmarks: Landmarks
    lesions: tuple[EyeLesion, ...] = ()
    candidates: tuple[EyeLesion, ...] = ()


@dataclass(frozen=True)
class Grade:
    """A clinical `category`, the measurement behind it, and the share of its zone that was `seen`.

    `level` is 0 for none and rises with severity. It is None where nothing can be said.
    A grade that a grader `entered`, or that follows from one, may have no `value`.
    """

    category: str
    level: int | None = None
    value: float | None = None
    seen: float | None = None
    entered: bool = False


@dataclass(frozen=True)
class Unplaced:
    """A photograph that is not in an eye's main chart, and why."""

    path: str
    reason: str


@dataclass(frozen=True)
class Eye:
    """One eye at one visit. `eye` is "left", "right" or "". `assessed` are the signs looked for.

    `charts[0]` is the main chart. Any others hold photographs that could not be joined to it, and
    each grade is then the worst of any chart. With no gradable photograph there are no charts and
    no grades. `side_conflicts` are the photographs whose disc lies as in the other eye.
    The `mismatched` ones should overlap the others and do not match them, as a stranger's would.
    `review` says how far its `graders` have come. `scores` are the model's for each sign: the
    highest of any photograph, once the views have checked each other.
    """

    patient: str
    eye: str
    visit: str
    result: Result
    reason: str = ""
    signs: tuple[str, ...] = ()
    mr_score: float | None = None
    assessed: tuple[str, ...] = ()
    grades: dict[str, Grade] = field(default_factory=dict)
    charts: tuple[Chart, ...] = ()
    unplaced: tuple[Unplaced, ...] = ()
    reviewed: bool = False
    side_conflicts: tuple[str, ...] = ()
    mismatched: tuple[str, ...] = ()
    review: ReviewState = "no"
    graders: tuple[str, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)

    @property
    def lower_bound(self) -> bool:
        """Whether photographs that could not be placed may hold more lesions than are counted."""
        return bool(self.charts and self.unplaced)

    @property
    def paths(self) -> tuple[str, ...]:
        """Of every photograph, the main chart's first."""
        placed = self.charts[0].fields if self.charts else ()
        return (*(f.path for f in placed), *(u.path for u in self.unplaced))

    def _repr_html_(self) -> str:
        return mrgpu.overlay(self)._repr_html_()


@dataclass(frozen=True)
class Patient:
    """One patient at one visit. Each grade is that of the eye in which it is worse."""

    patient: str
    visit: str
    result: Result
    reason: str
    signs: tuple[str, ...]
    mr_score: float | None
    eyes: tuple[str, ...]
    lower_bound: bool
    grades: dict[str, Grade]
    reviewed: bool = False
    review: ReviewState = "no"
    graders: tuple[str, ...] = ()


@dataclass(frozen=True)
class LesionChange:
    """A lesion in the frame of a `Change`: "not_compared" where one visit alone shows its place.

    A persisting lesion that is visible at both visits but outlined at one has one unknown area.
    """

    status: Status
    lesion: EyeLesion
    area_before_da: float | None
    area_after_da: float | None


@dataclass(frozen=True)
class Change:
    """One eye at two visits, whose photographs `before` and `after` are placed in one frame.

    Where they cannot be compared, `reason` says why and the fields after it are empty.
    `shared_da` is the retina seen at both visits, in disc areas. The photographs that are
    `left_out` took no part.
    """

    patient: str
    eye: str
    visit_before: str
    visit_after: str
    reason: str = ""
    assessed: tuple[str, ...] = ()
    shared_da: float | None = None
    before: tuple[Placement, ...] = ()
    after: tuple[Placement, ...] = ()
    lesions: tuple[LesionChange, ...] = ()
    left_out: tuple[Unplaced, ...] = ()

    def counts(self, kind: str | None = None) -> dict[Status, int]:
        """The lesions of each status: of one kind, or of all."""
        found = [each.status for each in self.lesions if kind in (None, each.lesion.kind)]
        return {status: found.count(status) for status in get_args(Status)}

    def _repr_html_(self) -> str:
        return mrgpu.overlay(self)._repr_html_()
