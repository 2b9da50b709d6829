"""The fitted parts that make up a model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS
from mrgpu_kernels.network.layers import Network


@dataclass(frozen=True)
class Linear:
    """`features @ weights + bias`. Any scaling or selection of features is folded in."""

    weights: NDArray[np.float32]
    bias: float


@dataclass(frozen=True)
class Reference:
    """The splats that vote: features as (feature - center) / spread, and 0/1 labels."""

    features: NDArray[np.float16]
    labels: NDArray[np.uint8]
    center: NDArray[np.float32]
    spread: NDArray[np.float32]


@dataclass(frozen=True)
class Tuned:
    """A network that was trained further, and the heads for which it had labels."""

    network: Network
    heads: tuple[str, ...]


@dataclass(frozen=True)
class Provenance:
    """`trained_on` has a sentence for each sign. `photographs` are the files' digests."""

    trained_on: Mapping[str, str]
    credit: tuple[str, ...]
    photographs: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """Everything that screening needs.

    `linear` holds PLS classifiers by name, and each sign's combiner as "<sign>/combiner".
    `cutoffs` holds the level at which a stage's map becomes lesions, as "<sign>/<stage>".
    `thresholds[method][operating point]` holds the score to exceed for each sign, and for "mr".
    Each of `tuned` stands in for `network` on its own heads, and leaves the others as they were.
    """

    network: Network
    reference: Reference
    linear: Mapping[str, Linear]
    cutoffs: Mapping[str, float]
    thresholds: Mapping[str, Mapping[str, Mapping[str, float]]]
    provenance: Provenance
    tuned: tuple[Tuned, ...] = ()

    @property
    def rules(self) -> Mapping[str, Mapping[str, Rule]]:
        """By method and operating point."""
        return {m: {p: self._rule(m, p) for p in own} for m, own in self.thresholds.items()}

    def _rule(self, method: str, point: str) -> Rule:
        levels, fusion = dict(self.thresholds[method][point]), self.linear[f"fusion/{method}"]
        fused = min(max(levels.pop("mr"), 1e-9), 1 - 1e-9)
        level = max((math.atanh(2 * fused - 1) + 1) / 2 - fusion.bias, 1e-9)
        signs = [sign for sign in SIGNS if sign in levels]
        return Rule(levels, dict(zip(signs, (fusion.weights / level).tolist(), strict=True)))
