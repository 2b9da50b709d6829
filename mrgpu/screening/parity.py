"""Whether a device gives the CPU's answers, on a photograph that needs no download."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.core.samples import RETINA
from mrgpu.io.images import read_photograph
from mrgpu.model.store import load_model
from mrgpu.retina.retina import Retina
from mrgpu.screening.pipeline import Examination, Pipeline, Settings
from mrgpu.signs.detector import LesionDetector
from mrgpu_kernels.morphology.markers import find_markers
from mrgpu_kernels.morphology.watershed import watershed
from mrgpu_kernels.neighbors.engines import load_engine, make_voter
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.cpu import CpuBackend

SCORE_TOLERANCE = 0.02
MAP_TOLERANCE = 0.001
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


def compare_with_cpu(backend: Backend) -> list[Difference]:
    """Discrete stages on identical input, and then the whole screening of a photograph."""
    targets = CpuBackend(1), backend
    differences = []
    model, photograph = load_model(), blotted_retina()
    pipelines = [Pipeline(target, model, Settings()) for target in targets]
    examinations = [pipeline.examine(photograph) for pipeline in pipelines]
    for ours, theirs in (
        map(_discrete, targets),
        (_logits(pipeline, examinations[0].retina) for pipeline in pipelines),
        map(_screened, pipelines, examinations),
    ):
        for stage, (expected, allowed) in ours.items():
            size = np.abs(np.subtract(theirs[stage][0], expected, dtype=np.float64)).mean()
            differences.append(Difference(stage, float(size), allowed))
    return differences + _cuml_vote(backend)


def _cuml_vote(backend: Backend) -> list[Difference]:
    """cuML's vote beside ours. Without cuML there is none, and no run can ask for it."""
    try:
        load_engine("cuml")
    except ValueError:
        return []
    random = np.random.default_rng(0)
    rows, classes = random.normal(size=(3100, 20)).astype(np.float32), random.integers(0, 3, 3000)
    theirs = make_voter(backend, "cuml", rows[100:], classes).votes(backend.upload(rows[:100]), 181)
    ours = make_voter(CpuBackend(1), "mrgpu", rows[100:], classes).votes(rows[:100], 181)
    # cuML measures in float32, so now and then its last neighbor is another row.
    return [Difference("cuML's vote", float(np.abs(backend.download(theirs) - ours).mean()), 0.02)]


def blotted_retina() -> NDArray[np.uint8]:
    """The sample with dark and pale patches. A healthy eye would score 0 on a broken device too."""
    pixels = read_photograph(RETINA).pixels
    gain = np.ones(pixels.shape, np.float32)
    for x, y in [(560, 420), (596, 432), (640, 950), (820, 330)]:
        cv2.circle(gain, (x, y), 20, (0.75, 0.45, 0.55), -1)
    for x, y in [(900, 520), (1000, 850)]:
        cv2.circle(gain, (x, y), 24, (1.1, 1.6, 1.6), -1)
    return np.asarray((pixels * cv2.GaussianBlur(gain, (0, 0), 3)).clip(0, 255), np.uint8)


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
    results = {stage: backend.download(array) for stage, array in stages.items()}
    results["distances"] = np.rint(backend.download(backend.distance_transform(mask)) ** 2)
    return {stage: (array, 0) for stage, array in results.items()}


def _logits(pipeline: Pipeline, on_cpu: Retina) -> dict[str, tuple[NDArray[Any], float]]:
    """From the CPU's inputs: in 8 bits, one pixel that rounds otherwise moves all around it."""
    backend, results = pipeline.backend, {}
    for index, segmenter in enumerate(pipeline.networks.segmenters):
        image = backend.upload(on_cpu.network_input(index))
        output = backend.download(pipeline.networks.run(index, image).output)
        for name, head in segmenter.heads.items():
            results[f"{name} logits"] = output[head.channels], MAP_TOLERANCE
    return results


def _screened(
    pipeline: Pipeline, examination: Examination
) -> dict[str, tuple[NDArray[Any], float]]:
    backend, retina = pipeline.backend, examination.retina
    # The final maps are mostly empty, so the stages before them are compared too.
    maps: dict[str, Any] = {}
    for sign, detector in pipeline.detectors.items():
        if isinstance(detector, LesionDetector):
            maps |= {
                f"{sign} map ({stage})": detector.map(retina, stage) for stage in detector.stages
            }
    results = {stage: (backend.download(plane), MAP_TOLERANCE) for stage, plane in maps.items()}
    for sign, detection in examination.detections.items():
        results[f"{sign} score"] = np.array(detection.score), SCORE_TOLERANCE
    return results
