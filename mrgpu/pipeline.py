"""The way of one photograph through the stages, on whichever device."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from mrgpu.finding import Finding, Lesion, Maps, Plane
from mrgpu.fusion import Verdict, fuse
from mrgpu.model.parts import Model
from mrgpu.read import Source
from mrgpu.retina.frame import Frame, read_view
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.signs.detector import Detection, Detector
from mrgpu.signs.hemorrhage import HemorrhageDetector
from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import Array
from mrgpu_kernels.shapes import AREA, X, Y


@dataclass(frozen=True)
class Settings:
    """The choices that change a result."""

    method: str = "default"
    operating_point: str = "specific"
    field_degrees: float | None = None
    knn_engine: str = "mrgpu"


@dataclass(frozen=True)
class Examination:
    """Everything worked out for one gradable photograph, still in the working frame."""

    retina: Retina
    detections: Mapping[str, Detection]
    verdict: Verdict


class Pipeline:
    """A model loaded on a backend. Safe to share between threads."""

    def __init__(self, backend: Backend, model: Model, settings: Settings) -> None:
        self.backend = backend
        self.model = model
        self.settings = settings
        self.network = backend.load_network(model.network)
        detectors: list[Detector] = [HemorrhageDetector(backend, model, settings.knn_engine)]
        self.detectors = {detector.sign: detector for detector in detectors}

    def read(self, source: Source) -> Retina:
        return Retina(self.backend, read_view(source, self.settings.field_degrees), self.network)

    def detect(self, retina: Retina, method: str) -> dict[str, Detection]:
        return {
            sign: detector.detect(retina, detector.stage_of_method[method])
            for sign, detector in self.detectors.items()
            if method in detector.stage_of_method
        }

    def examine(self, source: Source) -> Examination:
        """Raises `UnreadableImageError` or `UngradableError`."""
        retina = self.read(source)
        check_quality(retina)
        detections = self.detect(retina, self.settings.method)
        scores = {sign: detection.score for sign, detection in detections.items()}
        verdict = fuse(self.model, self.settings.method, self.settings.operating_point, scores)
        return Examination(retina, detections, verdict)


def describe(path: str, examination: Examination) -> Finding:
    """The examination in the photograph's own coordinates."""
    retina, detections, verdict = examination.retina, examination.detections, examination.verdict
    frame = retina.view.frame
    scores = {sign: detection.score for sign, detection in detections.items()}
    planes = {sign: detection.map for sign, detection in detections.items()}
    return Finding(
        path=path,
        status="ok",
        result="signs_found" if verdict.signs else "no_signs",
        signs=verdict.signs,
        mr_score=verdict.score,
        hemorrhage_score=scores["hemorrhage"],
        hemorrhage_count=len(detections["hemorrhage"].blobs),
        whitening_score=scores.get("whitening"),
        discoloration_score=scores.get("discoloration"),
        lesions=tuple(
            lesion for sign in detections for lesion in _lesions(sign, detections[sign], frame)
        ),
        maps=Maps({n: partial(_restore, retina.backend, frame, p) for n, p in planes.items()}),
    )


def _lesions(sign: str, detection: Detection, frame: Frame) -> list[Lesion]:
    blobs = detection.blobs
    centers = frame.to_photograph(blobs.shapes[:, [X, Y]]).tolist()
    areas = blobs.shapes[:, AREA] / frame.scale**2
    return [
        Lesion(sign, x, y, max(1, round(float(area))), float(score), str(trait))
        for (x, y), area, score, trait in zip(
            centers, areas, blobs.scores, blobs.traits, strict=True
        )
    ]


def _restore(backend: Backend, frame: Frame, plane: Array) -> Plane:
    restored = frame.restore(backend.download(plane))
    return np.clip(restored, 0, 1, out=restored)
