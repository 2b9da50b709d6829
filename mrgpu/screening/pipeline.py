"""The way of one photograph through the stages, on whichever device."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS
from mrgpu.io.images import Source
from mrgpu.model.parts import Model
from mrgpu.retina.networks import Networks
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.retina.scale import read_retina
from mrgpu.signs.detector import Detection
from mrgpu.signs.registry import detector_of
from mrgpu.signs.vote import SplatVote
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.cpu import CpuBackend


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
    rule: Rule
    gradable_share: float


class Pipeline:
    """A model loaded on a backend. Safe to share between threads."""

    def __init__(self, backend: Backend, model: Model, settings: Settings) -> None:
        self.backend = backend
        self.model = model
        self.settings = settings
        self.rule = model.rules[settings.method][settings.operating_point]
        # The 2012 method finds its lesions without a network, so a coarser one will do.
        self.networks = Networks(backend, model.light, model.segmenters, settings.method == "2012")
        vote = SplatVote(backend, model, settings.knn_engine)
        self.detectors = {sign: detector_of(sign)(backend, model, vote) for sign in SIGNS}

    @cached_property
    def on_one_core(self) -> "Pipeline":
        return Pipeline(CpuBackend(1), self.model, self.settings)

    def read(self, source: Source, field_degrees: float | None = None) -> Retina:
        """`field_degrees` is this photograph's own, and overrides that of the settings."""
        return read_retina(source, self.networks, field_degrees or self.settings.field_degrees)

    def detect(self, retina: Retina, method: str) -> dict[str, Detection]:
        """By sign, for those that the method assesses."""
        assessed = self.model.rules[method][self.settings.operating_point].thresholds
        return {s: own.assess(retina, method) for s, own in self.detectors.items() if s in assessed}

    def examine(self, source: Source, field_degrees: float | None = None) -> Examination:
        """Raises `UnreadableImageError` or `UngradableError`."""
        retina = self.read(source, field_degrees)
        gradable_share = check_quality(retina)
        detections = self.detect(retina, self.settings.method)
        return Examination(retina, detections, self.rule, gradable_share)
