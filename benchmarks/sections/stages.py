"""Each stage of the 2012 method on one photograph, beside its library equivalent."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from benchmarks import baseline
from benchmarks.baseline import BACKGROUND_GREY
from benchmarks.floors import blur_operations
from benchmarks.reference import Table, draw_labels
from benchmarks.results import Result
from benchmarks.workload import SHARES, Workload
from mrgpu.model.architecture import LIGHT
from mrgpu.retina.frame import View, read_view
from mrgpu.retina.networks import Networks
from mrgpu.retina.retina import Retina
from mrgpu.retina.splats.features import CHANNELS, GREY, SIGMAS, hemorrhage_features
from mrgpu.retina.splats.segment import GRADIENT_SIGMAS, MARKER_SIGMA, Splats, splat_markers
from mrgpu.signs.blobs import find_blobs
from mrgpu_kernels.filters.gaussian import multiscale_gradient
from mrgpu_kernels.measure.regions import group, paint
from mrgpu_kernels.morphology.watershed import watershed
from mrgpu_kernels.runtime.language import Array

_HOT = ("Gradients", "Markers", "Watershed", "Features")

# For each pixel: the bytes that a stage must read and write, and its filters' operations.
_LEAST_WORK = {
    "Light and color": (3 + 1 + 7 * 4, 0),
    "Gradients": (4 + 2, blur_operations(GRADIENT_SIGMAS)),
    "Markers": (4 + 1 + 4, blur_operations([MARKER_SIGMA])),
    "Watershed": (2 + 4 + 1 + 4, 0),
    "Features": (7 * 4 + 4, CHANNELS * blur_operations(SIGMAS)),
    "Map and lesions": (4 + 4 + 4, 0),
}


@dataclass
class _Stopwatch:
    """Times a stage, and hands on its output. Choosing the sample has compiled every kernel."""

    workload: Workload
    seconds: dict[str, float] = field(default_factory=dict)

    def __call__[Output](self, name: str, stage: Callable[[], Output]) -> Output:
        latest: deque[Output] = deque(maxlen=1)
        self.seconds[name] = self.workload.timed(lambda: latest.append(stage()))
        return latest[0]


def measure(workload: Workload) -> Iterator[Result]:
    path = workload.standard[0]
    view = read_view(path)
    yield Result(
        "Decoding, field and scale", workload.timed(lambda: read_view(path)), "shared by both sides"
    )
    ours, theirs = _Stopwatch(workload), _Stopwatch(workload)
    with workload.library_threads():
        their_count = _library_stages(theirs, view)
    count = _our_stages(ours, view)
    height, width = view.mask.shape
    for name, seconds in ours.seconds.items():
        floor = workload.limits.floor(*(view.mask.size * work for work in _LEAST_WORK[name]))
        yield Result(name, seconds, "", theirs.seconds[name], floor)
    mine, library = (sum(side.seconds[name] for name in _HOT) for side in (ours, theirs))
    conditions = (
        f"{width}x{height} working pixels; {count:,} splats, and {their_count:,} for the libraries"
    )
    yield Result("Gradients to features together", mine, conditions, library)


def _library_stages(time: _Stopwatch, view: View) -> int:
    planes = time("Light and color", lambda: baseline.colors(view))
    relief = time("Gradients", lambda: baseline.gradient(planes[GREY]))
    seeds = time("Markers", lambda: baseline.markers(planes[GREY], view.mask))
    labels = time("Watershed", lambda: baseline.watershed(relief, seeds, view.mask))
    shares = _likelihoods(time("Features", lambda: baseline.features(planes, labels)))
    time("Map and lesions", lambda: baseline.lesions(labels, shares, 0.5))
    return len(shares)


def _our_stages(time: _Stopwatch, view: View) -> int:
    backend = time.workload.backend
    mask = backend.upload(view.mask)
    planes = time("Light and color", lambda: Retina(view, Networks(backend, LIGHT, ())).colors)
    grey = planes[GREY]
    relief = time("Gradients", lambda: multiscale_gradient(backend, grey, GRADIENT_SIGMAS))
    seeds, count = time("Markers", lambda: splat_markers(backend, grey, mask, BACKGROUND_GREY))
    labels = time("Watershed", lambda: watershed(backend, relief, seeds, mask))

    def features() -> Array:
        return hemorrhage_features(backend, planes, Splats(labels, group(backend, labels, count)))

    shares = backend.upload(_likelihoods(backend.download(time("Features", features))))
    time("Map and lesions", lambda: find_blobs(backend, paint(backend, labels, shares), 0.5))
    return count


def _likelihoods(features: Table) -> Table:
    """In place of the vote, which has its own table."""
    return draw_labels(features, SHARES[0]).astype(np.float32)
