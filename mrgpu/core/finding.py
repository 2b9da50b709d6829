"""What screening says about one photograph. Unknown values are None."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Outline = tuple[tuple[float, float], ...]
"""The x, y corners of a closed polygon."""


@dataclass(frozen=True)
class Lesion:
    """A row of lesions.csv, and its `outline`, in the photograph's own pixels.

    `kind` is a sign. `trait` is "white_centered", "orange", "white" or empty. `color` is the mean
    as photographed, written #rrggbb. `diameter_dd` is that of a circle of the same area, in disc
    diameters. `odds` weigh it against the others of its kind, in the photograph's score.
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


@dataclass(frozen=True)
class Finding:
    """The fields before `lesions` are the columns of images.csv.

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
    hemorrhage_score: float | None = None
    hemorrhage_count: int | None = None
    white_centered_count: int | None = None
    whitening_score: float | None = None
    discoloration_score: float | None = None
    disc_x: float | None = None
    disc_y: float | None = None
    fovea_x: float | None = None
    fovea_y: float | None = None
    disc_diameter_px: float | None = None
    laterality: Literal["left", "right"] | None = None
    discolored_segment_count: int | None = None
    gradable_share: float | None = None
    lesions: tuple[Lesion, ...] = field(default=(), repr=False)
    field_outline: Outline = field(default=(), repr=False)
    lit_outlines: tuple[Outline, ...] = field(default=(), repr=False)
    maps: Maps = field(default_factory=Maps, repr=False, compare=False)
