"""The network, and each stage of each sign, on one photograph with the model that ships."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.floors import network_operations
from benchmarks.results import Result
from benchmarks.workload import Workload
from mrgpu.model.architecture import HEADS
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.screening.pipeline import Pipeline
from mrgpu_kernels.runtime.language import Array

_MAP_BYTES = 3 + 4  # for each pixel: its color in, and its likelihood out


def measure(workload: Workload) -> Iterator[Result]:
    model, backend, limits = workload.screener.model, workload.backend, workload.limits
    pipeline = Pipeline(backend, model, workload.screener.settings)
    view = pipeline.read(workload.standard[0]).view
    passes: list[tuple[Array, Array]] = []

    def network_once(image: Array) -> Array:
        if not passes:
            passes.append((image, pipeline.network(image)))
        return passes[0][1]

    def timed(stage: Callable[[Retina], object]) -> float:
        """On a fresh retina each time, since a retina remembers what was worked out for it."""
        stage(Retina(backend, view, network_once))
        fresh: list[Retina] = []
        return workload.timed(
            lambda: stage(fresh.pop()), lambda: fresh.append(Retina(backend, view, network_once))
        )

    Retina(backend, view, network_once).logits(HEADS[0])
    height, width = view.mask.shape
    floor = limits.floor(0, view.mask.size * network_operations(model.network))
    seconds = workload.timed(lambda: pipeline.network(passes[0][0]))
    yield Result("Network", seconds, f"{width}x{height} working pixels", floor=floor)
    yield Result("Quality check", timed(check_quality))
    floor = limits.floor(view.mask.size * _MAP_BYTES)
    for sign, detector in pipeline.detectors.items():
        for stage in detector.stages:
            seconds = timed(partial(detector.detect, stage=stage))
            yield Result(f"{sign.capitalize()}: {stage}", seconds, floor=floor)
    seconds = timed(partial(pipeline.detect, method="default"))
    yield Result("All signs: default", seconds, f"{len(model.reference.labels):,} reference splats")
