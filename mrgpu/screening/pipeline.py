"""The way of one photograph through the stages, on whichever device."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from mrgpu.core.record import Rule
from mrgpu.io.images import Source
from mrgpu.model.architecture import channels_of
from mrgpu.model.parts import Model
from mrgpu.retina.half_scale import at_half_scale
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.retina.scale import read_retina
from mrgpu.signs.detector import Detection, Detector
from mrgpu.signs.discoloration.detector import DiscolorationDetector
from mrgpu.signs.hemorrhage.detector import HemorrhageDetector
from mrgpu.signs.whitening.detector import WhiteningDetector
from mrgpu_kernels.pixels.arithmetic import copy_planes
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.cpu import CpuBackend
from mrgpu_kernels.runtime.language import Array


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
        self.network = load_networks(backend, model)
        if settings.method == "2012":  # It finds its lesions without the network.
            self.network = at_half_scale(backend, self.network)
        detectors: list[Detector] = [
            HemorrhageDetector(backend, model, settings.knn_engine),
            WhiteningDetector(backend, model),
            DiscolorationDetector(backend, model),
        ]
        self.detectors = {detector.sign: detector for detector in detectors}

    @cached_property
    def on_one_core(self) -> "Pipeline":
        return Pipeline(CpuBackend(1), self.model, self.settings)

    def read(self, source: Source, field_degrees: float | None = None) -> Retina:
        """`field_degrees` is this photograph's own, and overrides that of the settings."""
        degrees = field_degrees or self.settings.field_degrees
        return read_retina(self.backend, source, self.network, degrees)

    def detect(self, retina: Retina, method: str) -> dict[str, Detection]:
        return {
            sign: detector.detect(retina, detector.stage_of_method[method])
            for sign, detector in self.detectors.items()
            if method in detector.stage_of_method
        }

    def examine(self, source: Source, field_degrees: float | None = None) -> Examination:
        """Raises `UnreadableImageError` or `UngradableError`."""
        retina = self.read(source, field_degrees)
        gradable_share = check_quality(retina)
        detections = self.detect(retina, self.settings.method)
        rule = self.model.rules[self.settings.method][self.settings.operating_point]
        return Examination(retina, detections, rule, gradable_share)


def load_networks(backend: Backend, model: Model) -> Callable[[Array], Array]:
    """The model's network, with each tuned head taken from its own."""
    base = backend.load_network(model.network)
    tuned = [(backend.load_network(part.network), part.heads) for part in model.tuned]

    def run(image: Array) -> Array:
        output = base(image).output
        for network, heads in tuned:
            better = network(image).output
            for channels in map(channels_of, heads):
                copy_planes(backend, better[channels], output[channels])
        return output

    return run
