"""What the detectors of all signs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mrgpu.model.parts import Model
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import Blobs, no_blobs, region_means
from mrgpu.signs.scoring import measure, odds_of_lesions
from mrgpu.signs.vote import SplatVote
from mrgpu_kernels.measure.regions import Regions
from mrgpu_kernels.pixels.arithmetic import Ramp, logistic, multiply, weighted_sum
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

DEFAULT_STAGE = "default"
_LEAST_OF_CUTOFF = 0.9  # No stage keeps a lesion whose map is everywhere under this share.


@dataclass(frozen=True)
class Detection:
    """One sign in one working frame. `score`, from 0 to 1, ranks photographs.

    An outlined sign also has `blobs`, and a float32 `map` that is made when it is first read. For
    each blob, `odds` are what it adds to the score, and `faint` says that it is too weak to count.
    """

    score: float
    make_map: Callable[[], Array] = lambda: None
    blobs: Blobs | None = None
    odds: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    faint: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))

    @property
    def map(self) -> Array:
        return self.make_map()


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
    cutoff. `score` takes the place of the blobs' summed odds, where a paper has its own. `ceiling`
    is a quick upper bound of the map, which spares its making where it can hold no lesion.
    """

    map: Callable[[Any, Retina], Array]
    lesions: Callable[[Any, Retina, Array, float], Blobs]
    score: Callable[[Any, Retina, Blobs], float] | None = None
    ceiling: Callable[[Any, Retina], float] = lambda _detector, _retina: 1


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
        plane = partial(self.map, retina, stage)
        if own.ceiling(self, retina) < _LEAST_OF_CUTOFF * scoring.cutoff:
            blobs = no_blobs(self.backend, retina.view.mask.shape)
        else:
            blobs = own.lesions(self, retina, plane(), scoring.cutoff)
        odds = odds_of_lesions(scoring, self.measures(retina, blobs, *scoring.powers), len(blobs))
        score = own.score(self, retina, blobs) if own.score else odds.sum() / (odds.sum() + 1)
        return Detection(float(score), plane, blobs, odds, blobs.scores < scoring.clear_level)

    def measures(self, retina: Retina, blobs: Blobs, *names: str) -> dict[str, NDArray[np.float64]]:
        """The named measures of `signs.scoring`, each with a value for every blob."""
        heads = self.model.combiners[self.sign].heads
        return measure(retina, blobs, names, heads, lambda: self.vote.map(retina, self.sign))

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

    def sees_wide(self, retina: Retina, sign: str) -> bool:
        """Whether the context network finds a sheet or a pool of `sign`, which may be another's."""
        if sign not in self.model.combiners:
            return False
        cutoff = self.model.scorings[f"{sign}/{DEFAULT_STAGE}"].cutoff
        wide = retina.wide_heads(self.model.combiners[sign].heads)
        return any(retina.peak(head) >= cutoff for head in wide)

    def _map(self, retina: Retina, stage: str) -> Array:
        return self.stages[stage].map(self, retina)

    def network_map(self, retina: Retina) -> Array:
        return retina.greatest_probability(self.model.combiners[self.sign].heads)

    def network_ceiling(self, retina: Retina) -> float:
        return max(map(retina.peak, self.model.combiners[self.sign].heads))

    def combined_map(self, retina: Retina) -> Array:
        if self._is_network_alone:
            plane = self.network_map(retina)
        else:
            linear, evidence = self.model.combiners[self.sign].linear, self.evidence(retina)
            logits = weighted_sum(self.backend, evidence, linear.weights.tolist(), linear.bias)
            plane = logistic(self.backend, logits, retina.mask)
        vetoes = self.vetoes(retina)
        return multiply(self.backend, [Ramp(plane), *vetoes]) if vetoes else plane

    def combined_ceiling(self, retina: Retina) -> float:
        return self.network_ceiling(retina) if self._is_network_alone else 1

    @property
    def _is_network_alone(self) -> bool:
        own = self.model.combiners[self.sign]
        return (*own.maps, *own.linear.weights.tolist(), own.linear.bias) == ("logits", 1, 0)


def network_stages(lesions: Callable[[Any, Retina, Array, float], Blobs]) -> dict[str, Stage]:
    """The two stages that every outlined sign has: the network alone, and the model's combiner."""
    own = LesionDetector
    return {
        "network": Stage(own.network_map, lesions, ceiling=own.network_ceiling),
        DEFAULT_STAGE: Stage(own.combined_map, lesions, ceiling=own.combined_ceiling),
    }
