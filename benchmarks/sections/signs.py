"""The network, and each stage of each sign, on one photograph with the model that ships."""

import copy
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.floors import network_operations
from benchmarks.results import Result
from benchmarks.workload import Workload
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.screening.pipeline import Pipeline
from mrgpu.signs.detector import LesionDetector

_MAP_BYTES = 3 + 4  # for each pixel: its color in, and its likelihood out


def measure(workload: Workload) -> Iterator[Result]:
    model, backend, limits = workload.screener.model, workload.backend, workload.limits
    pipeline = Pipeline(backend, model, workload.screener.settings)
    first = pipeline.read(workload.standard[0])
    view, networks = first.view, copy.copy(pipeline.networks)
    networks.run = lambda index, image: first.activations(index)  # type: ignore[method-assign]

    def timed(stage: Callable[[Retina], object]) -> float:
        """On a fresh retina each time, since a retina remembers what was worked out for it."""
        stage(Retina(view, networks))
        fresh: list[Retina] = []
        return workload.timed(
            lambda: stage(fresh.pop()), lambda: fresh.append(Retina(view, networks))
        )

    height, width = view.mask.shape
    floor = limits.floor(0, view.mask.size * network_operations(model.segmenters[0].network))
    image = networks.normalized_input(0, first.planes)
    seconds = workload.timed(lambda: backend.download(pipeline.networks.run(0, image).output[0]))
    yield Result("Network", seconds, f"{width}x{height} working pixels", floor=floor)
    yield Result("Quality check", timed(check_quality))
    floor = limits.floor(view.mask.size * _MAP_BYTES)
    for sign, detector in pipeline.detectors.items():
        if not isinstance(detector, LesionDetector):
            continue
        for stage in detector.stages:
            seconds = timed(partial(detector.detect, stage=stage))
            yield Result(f"{sign.capitalize()}: {stage}", seconds, floor=floor)
    seconds = timed(partial(pipeline.detect, method="default"))
    yield Result("All signs: default", seconds)
