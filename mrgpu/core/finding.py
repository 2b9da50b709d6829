"""What screening says about one photograph. Unknown values are None."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import mrgpu
from mrgpu.core.signs import SIGNS

Plane = NDArray[np.float32]
Outline = tuple[tuple[float, float], ...]
"""The x, y corners of a closed polygon."""

# Why a lesion is not counted.
BELOW_THRESHOLD = "sign below threshold"
FAINT = "faint"


@dataclass(frozen=True)
class Lesion:
    """A row of lesions.csv, with its `outline` and `holes`, in the photograph's own pixels.

    `kind` is a sign. `trait` is "white_centered", "orange", "white" or empty. `color` is the mean
    as photographed, written #rrggbb. `diameter_dd` is that of a circle of the same area, in disc
    diameters. `odds` weigh it against the others of its kind, in the photograph's score.
    `reason` says why it is not counted, and is empty if it is. A `faint` one is too weak to be
    counted even where its sign is found.
    """

    kind: str
    x: float
    y: float
    area_px: int
    score: float
    trait: str = ""
    color: str = ""
    diameter_dd: float | None = None
    outline: Outline = field(default=(), repr=False)
    odds: float = field(default=1.0, repr=False)
    faint: bool = field(default=False, repr=False)
    reason: str = ""
    holes: tuple[Outline, ...] = field(default=(), repr=False)

    @property
    def counted(self) -> bool:
        return not self.reason


class Maps(Mapping[str, Plane]):
    """float32 planes from 0 to 1 at the photograph's size. Each is made when it is looked up."""

    def __init__(self, makers: Mapping[str, Callable[[], Plane]] | None = None) -> None:
        self._makers = dict(makers or {})

    def __getitem__(self, name: str) -> Plane:
        return self._makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __deepcopy__(self, memo: Any) -> "Maps":
        return self  # Nothing in it can change, and each lookup gives a new plane.


@dataclass(frozen=True)
class Finding:
    """Every column of images.csv is an attribute, those of `sign_columns` too.

    `scores` has a value from 0 to 1 for each sign that was assessed.
    `disc_diameter_px` is the unit of sizes. Where the disc is out of view, it is the diameter that
    a usual disc would have at this photograph's scale. A point is inside an odd number of
    `lit_outlines` where the retina is neither too dark nor too bright to show a lesion.
    """

    path: str
    status: Literal["ok", "ungradable", "error"]
    reason: str = ""
    result: Literal["signs_found", "no_signs"] | None = None
    signs: tuple[str, ...] = ()
    mr_score: float | None = None
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    disc_x: float | None = None
    disc_y: float | None = None
    fovea_x: float | None = None
    fovea_y: float | None = None
    disc_diameter_px: float | None = None
    laterality: Literal["left", "right"] | None = None
    gradable_share: float | None = None
    lesions: tuple[Lesion, ...] = field(default=(), repr=False)
    field_outline: Outline = field(default=(), repr=False)
    lit_outlines: tuple[Outline, ...] = field(default=(), repr=False)
    maps: Maps = field(default_factory=Maps, repr=False, compare=False)

    def sign_columns(self) -> dict[str, float | int | None]:
        """Each sign's score and counts, by column. None where the sign was not assessed."""
        columns: dict[str, float | int | None] = {}
        scores = self.scores if self.status == "ok" else {}
        for name, sign in SIGNS.items():
            columns[f"{name}_score"] = scores.get(name)
            traits = [each.trait for each in self.lesions if each.kind == name and each.counted]
            for count in sign.counts:
                number = traits.count(count.trait) if count.trait else len(traits)
                columns[count.column] = number if name in scores else None
        return columns

    def _repr_html_(self) -> str:
        return mrgpu.overlay(self)._repr_html_()

    def __getattr__(self, name: str) -> Any:
        if name.endswith(("_score", "_count")) and name in (columns := self.sign_columns()):
            return columns[name]
        raise AttributeError(f"a Finding has no attribute {name!r}")
