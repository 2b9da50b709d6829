"""What every sign's detector has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from mrgpu.model.parts import Model
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import Blobs, region_means
from mrgpu_kernels.measure.regions import Regions
from mrgpu_kernels.pixels.arithmetic import Ramp, logistic, multiply, weighted_sum
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

DEFAULT_STAGE = "default"


@dataclass(frozen=True)
class Units:
    """What a paper's classifier judges, splats or vessel segments: int32 `labels` from 1, their
    pixels, and a float32 row of `features` for each. Training reads the same ones as screening."""

    labels: Array
    regions: Regions
    features: Array


def unit_cover(backend: Backend, units: Units, cover: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The share of each unit under a working plane in which 255 is full cover."""
    return region_means(backend, units.regions, backend.upload(cover / np.float32(255)))


@dataclass(frozen=True)
class Detection:
    """One sign in one working frame. `score`, from 0 to 1, ranks photographs. `odds` are
    what each of the `blobs` adds to it."""

    map: Array
    blobs: Blobs
    score: float
    odds: NDArray[np.float64]


class Detector(ABC):
    """Finds one sign. Every stage gives a map, so that each can be measured on its own."""

    sign: ClassVar[str]
    stages: ClassVar[tuple[str, ...]]
    stage_of_method: ClassVar[Mapping[str, str]]
    """The stage that each method reports. A method that is missing does not assess this sign."""
    units: ClassVar["staticmethod[[Retina], Units]"]
    min_area: ClassVar[int]
    """Working pixels in the smallest lesion that it would report."""

    def __init__(self, backend: Backend, model: Model) -> None:
        self.backend = backend
        self.model = model

    def map(self, retina: Retina, stage: str) -> Array:
        """A float32 working plane from 0 to 1."""
        return retina.shared(self._combined if stage == DEFAULT_STAGE else self._map, stage)

    def detect(self, retina: Retina, stage: str) -> Detection:
        plane = self.map(retina, stage)
        blobs = self._blobs(retina, stage, plane, self.model.cutoffs[f"{self.sign}/{stage}"])
        odds = self._odds(retina, stage, blobs)
        return Detection(plane, blobs, self._score(retina, stage, blobs, float(odds.sum())), odds)

    @abstractmethod
    def evidence(self, retina: Retina) -> list[Array]:
        """The planes that the combiner weighs: the network's logits, then the papers' maps."""

    def vetoes(self, retina: Retina) -> list[Ramp]:
        """Factors of the combined map, which are 0 where this sign cannot be."""
        return []

    @abstractmethod
    def _map(self, retina: Retina, stage: str) -> Array: ...

    @abstractmethod
    def _blobs(self, retina: Retina, stage: str, plane: Array, cutoff: float) -> Blobs: ...

    @abstractmethod
    def _odds(self, retina: Retina, stage: str, blobs: Blobs) -> NDArray[np.float64]: ...

    def _score(self, retina: Retina, stage: str, blobs: Blobs, odds: float) -> float:
        return odds / (odds + 1)

    def _combined(self, retina: Retina, _stage: str) -> Array:
        combiner = self.model.linear[f"{self.sign}/combiner"]
        weights = combiner.weights.tolist()
        logits = weighted_sum(self.backend, self.evidence(retina), weights, combiner.bias)
        plane, vetoes = logistic(self.backend, logits, retina.mask), self.vetoes(retina)
        return multiply(self.backend, [Ramp(plane), *vetoes]) if vetoes else plane
