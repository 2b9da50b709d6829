"""Whether a device gives the CPU's answers, on a photograph that needs no download."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.model.architecture import HEADS
from mrgpu.model.store import load_model
from mrgpu.pipeline import Pipeline, Settings
from mrgpu.read import Source
from mrgpu.samples import RETINA
from mrgpu_kernels.backend import Backend
from mrgpu_kernels.cpu import CpuBackend
from mrgpu_kernels.engines import make_voter
from mrgpu_kernels.markers import find_markers
from mrgpu_kernels.watershed import watershed

SCORE_TOLERANCE = 0.02
MAP_TOLERANCE = 0.002
"""On average. A rounding can move one splat's border, so single pixels may differ by far more."""


@dataclass(frozen=True)
class Difference:
    """The mean absolute difference from the CPU's result in one stage."""

    stage: str
    size: float
    allowed: float

    @property
    def agrees(self) -> bool:
        return self.size <= self.allowed

    def __str__(self) -> str:
        return f"{self.stage}: differs by {self.size:.2g}, and {self.allowed:g} is allowed"


def compare_with_cpu(backend: Backend, photograph: Source = RETINA) -> list[Difference]:
    """Discrete stages on identical input, and then the whole screening of a photograph."""
    targets = CpuBackend(1), backend
    differences = []
    for ours, theirs in (map(_discrete, targets), (_screened(t, photograph) for t in targets)):
        for stage, (expected, allowed) in ours.items():
            size = np.abs(np.subtract(theirs[stage][0], expected, dtype=np.float64)).mean()
            differences.append(Difference(stage, float(size), allowed))
    return differences


def _discrete(backend: Backend) -> dict[str, tuple[NDArray[Any], float]]:
    random = np.random.default_rng(0)
    # Few levels, so that plateaus and equal distances test the tie rules.
    levels = random.integers(0, 8, (60, 80)).repeat(5, axis=0).repeat(5, axis=1)
    mask = backend.upload((np.hypot(*np.ogrid[-150:150, -200:200]) < 180).astype(np.uint8))
    markers, _ = find_markers(backend, backend.upload(levels.astype(np.uint8)), mask, 2, 6, 4)
    splats = watershed(backend, backend.upload(levels.astype(np.uint16)), markers, mask)
    points = random.integers(0, 3, (3000, 20)).astype(np.float32)
    voter = make_voter(backend, "mrgpu", points, (random.random(3000) < 0.2).astype(np.uint8))
    votes = voter.votes(backend.upload(points[:100]), 181)
    stages = {"markers": markers, "watershed": splats, "vote": votes}
    return {stage: (backend.download(array), 0) for stage, array in stages.items()}


def _screened(backend: Backend, photograph: Source) -> dict[str, tuple[NDArray[Any], float]]:
    pipeline = Pipeline(backend, load_model(), Settings())
    examination = pipeline.examine(photograph)
    retina = examination.retina
    # A healthy eye's final maps are nearly empty, so the stages before them are compared too.
    maps = {f"network's {head}": retina.probability(head) for head in HEADS}
    for sign, detector in pipeline.detectors.items():
        maps |= {f"{sign} map ({stage})": detector.map(retina, stage) for stage in detector.stages}
    results = {stage: (backend.download(plane), MAP_TOLERANCE) for stage, plane in maps.items()}
    for sign, detection in examination.detections.items():
        results[f"{sign} score"] = np.array(detection.score), SCORE_TOLERANCE
    return results
