"""What the detectors of all signs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mrgpu.model.parts import Model
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import Blobs, region_means
from mrgpu.signs.scoring import measure, odds_of_lesions
from mrgpu.signs.vote import SplatVote
from mrgpu_kernels.measure.regions import Regions
from mrgpu_kernels.pixels.arithmetic import Ramp, logistic, multiply, weighted_sum
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

DEFAULT_STAGE = "default"


@dataclass(frozen=True)
class Detection:
    """One sign in one working frame. `score`, from 0 to 1, ranks photographs.

    An outlined sign also has a float32 `map` and `blobs`. For each blob, `odds` are what it adds
    to the score, and `faint` says that it is too weak to be counted.
    """

    score: float
    map: Array = None
    blobs: Blobs | None = None
    odds: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    faint: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))


class Detector(ABC):
    """Assesses one sign, with one model on one device."""

    sign: ClassVar[str]

    def __init__(self, backend: Backend, model: Model, vote: SplatVote) -> None:
        self.backend, self.model, self.vote = backend, model, vote

    @abstractmethod
    def assess(self, retina: Retina, method: str) -> Detection: ...


@dataclass(frozen=True)
class Stage:
    """One way to find a sign. Each function takes the sign's detector and a retina first.

    `map` gives a float32 working plane from 0 to 1, and `lesions` the blobs of that plane at a
    cutoff. `score` takes the place of the blobs' summed odds, where a paper has its own.
    """

    map: Callable[[Any, Retina], Array]
    lesions: Callable[[Any, Retina, Array, float], Blobs]
    score: Callable[[Any, Retina, Blobs], float] | None = None


@dataclass(frozen=True)
class Units:
    """What a paper's classifier judges, splats or vessel segments: int32 `labels` from 1, their
    pixels, and a float32 row of `features` for each. Training reads the same ones as screening."""

    labels: Array
    regions: Regions
    features: Array


def unit_shares(backend: Backend, units: Units, mask: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The share of each unit that lies in a working plane's mask, which is out of 255."""
    return region_means(backend, units.regions, backend.upload(mask / np.float32(255)))


class LesionDetector(Detector):
    """A detector of outlined lesions. Each stage gives a map, so each can be measured alone."""

    stages: ClassVar[Mapping[str, Stage]]
    stage_of_method: ClassVar[Mapping[str, str]]
    """The stage that each method reports."""
    units: ClassVar["staticmethod[[Retina], Units]"]
    min_area: ClassVar[int]
    """Working pixels in the smallest lesion that it would report."""

    def assess(self, retina: Retina, method: str) -> Detection:
        return self.detect(retina, self.stage_of_method[method])

    def map(self, retina: Retina, stage: str) -> Array:
        """A float32 working plane from 0 to 1."""
        return retina.shared(self._map, stage)

    def detect(self, retina: Retina, stage: str) -> Detection:
        own, scoring = self.stages[stage], self.model.scorings[f"{self.sign}/{stage}"]
        plane = self.map(retina, stage)
        blobs = own.lesions(self, retina, plane, scoring.cutoff)
        odds = odds_of_lesions(scoring, self.measures(retina, blobs, *scoring.powers), len(blobs))
        score = own.score(self, retina, blobs) if own.score else odds.sum() / (odds.sum() + 1)
        return Detection(float(score), plane, blobs, odds, blobs.scores < scoring.clear_level)

    def measures(self, retina: Retina, blobs: Blobs, *names: str) -> dict[str, NDArray[np.float64]]:
        """The named measures of `signs.scoring`, each with a value for every blob."""
        return measure(retina, blobs, names, lambda: self.vote.map(retina, self.sign))

    def logits(self, retina: Retina) -> Array:
        """The greatest of the sign's heads, as a float32 working plane."""
        return retina.shared(Retina.greatest_logits, self.model.combiners[self.sign].heads)

    def evidence(self, retina: Retina) -> list[Array]:
        """The planes that the combiner weighs."""
        names = self.model.combiners[self.sign].maps
        return [self.logits(retina) if n == "logits" else self.map(retina, n) for n in names]

    def vetoes(self, retina: Retina) -> list[Ramp]:
        """Factors of the combined map, which are 0 where this sign cannot be."""
        heads = self.model.combiners[self.sign].vetoes
        return [Ramp(retina.probability(head), 1, 0) for head in heads]

    def _map(self, retina: Retina, stage: str) -> Array:
        return self.stages[stage].map(self, retina)

    def network_map(self, retina: Retina) -> Array:
        return logistic(self.backend, self.logits(retina), retina.mask)

    def combined_map(self, retina: Retina) -> Array:
        linear = self.model.combiners[self.sign].linear
        weights = linear.weights.tolist()
        if (weights, linear.bias) == ([1], 0):
            logits = self.evidence(retina)[0]
        else:
            logits = weighted_sum(self.backend, self.evidence(retina), weights, linear.bias)
        plane, vetoes = logistic(self.backend, logits, retina.mask), self.vetoes(retina)
        return multiply(self.backend, [Ramp(plane), *vetoes]) if vetoes else plane


def network_stages(lesions: Callable[[Any, Retina, Array, float], Blobs]) -> dict[str, Stage]:
    """The two stages that every outlined sign has: the network alone, and the model's combiner."""
    return {
        "network": Stage(LesionDetector.network_map, lesions),
        DEFAULT_STAGE: Stage(LesionDetector.combined_map, lesions),
    }
