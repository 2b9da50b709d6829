"""What is kept of each tested photograph: scores and counts, never a map."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from mrgpu.datasets.records import Record
from mrgpu.evaluation.curves import Floats
from mrgpu.evaluation.truth import Tally

FUSED = "fused"


@dataclass(frozen=True)
class Overlap:
    """One stage's map against an annotation.

    `sweep` and `reported` hold the columns of `TrueLesions.match`: for the map at each threshold,
    and for the lesions that the stage reports after its cutoff and shape filters.
    """

    pixels: Tally
    units: Tally
    sweep: Floats
    reported: Floats


@dataclass(frozen=True)
class Result:
    """One photograph under one fold's model. Unless `status` is "ok", only `reason` follows.

    `truth` tells whether each sign, and for FUSED the disease, is there, where that is known.
    `scores`, `counts` of lesions and `overlaps` go by (sign, stage), and `scores` also by (FUSED,
    method). `flags` go by (sign or FUSED, method, operating point). `neighbors` has a histogram of
    splats for each k, `vessels` a confusion of pixels, and `landmarks` whether each was found.
    """

    record: Record
    fold: int
    status: str = "ok"
    reason: str = ""
    seen: bool = False
    truth: Mapping[str, bool] = field(default_factory=dict)
    scores: Mapping[tuple[str, str], float] = field(default_factory=dict)
    counts: Mapping[tuple[str, str], int] = field(default_factory=dict)
    flags: Mapping[tuple[str, str, str], bool] = field(default_factory=dict)
    overlaps: Mapping[tuple[str, str], Overlap] = field(default_factory=dict)
    neighbors: Mapping[int, NDArray[np.float32]] = field(default_factory=dict)
    vessels: Floats | None = None
    landmarks: Mapping[str, bool] = field(default_factory=dict)
    simulations: tuple["Result", ...] = ()
