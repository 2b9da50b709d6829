"""From a 1600x1200 JPEG to its finding, beside the 2012 method from libraries."""

from collections.abc import Iterator

import numpy as np

from benchmarks.reference import splat_features
from benchmarks.results import Result
from benchmarks.workload import Workload
from mrgpu.retina.frame import read_view
from mrgpu.screening.screener import Screener
from mrgpu.screening.throughput import Throughput, measure_throughput
from mrgpu.signs.hemorrhage.detector import units


def measure(workload: Workload) -> Iterator[Result]:
    paths, seconds = workload.standard, 4 * workload.seconds
    rows, library = min(workload.rows), workload.library_speed
    # mrgpu may rescale a photograph by its anatomy. The libraries always take the usual scale.
    ours = [units(workload.screener.batch_pipeline.read(path)).regions.count for path in paths]
    theirs = [len(splat_features(workload.backend, read_view(path))) for path in paths]

    def results(
        name: str, screener: Screener, conditions: str, other: Throughput | None
    ) -> Iterator[Result]:
        speed = measure_throughput(screener, paths, seconds)
        alone, in_batch = (other.alone, other.in_batch) if other else (None, None)
        yield Result(f"{name}, one at a time", speed.alone, conditions, alone)
        rate = f"{1 / speed.in_batch:.3g} photographs a second"
        yield Result(f"{name}, in a batch", speed.in_batch, rate, in_batch, plotted=True)

    peer = workload.peers(rows)[0].name
    for size in workload.rows:
        conditions = (
            f"{len(paths)} photographs of {np.mean(ours):,.0f} splats on average, "
            f"and {np.mean(theirs):,.0f} for the libraries, which search with {peer}"
        )
        yield from results(
            f"2012 method, {size:,} rows",
            workload.screener_2012(size),
            conditions if size == rows else "",
            library if size == rows else None,
        )
    model = workload.screener.model
    own = len((model.pooled_reference or model.reference).labels)
    conditions = f"all signs, with the model's {own:,} rows; libraries: as above, hemorrhages alone"
    yield from results("Default method", workload.screener, conditions, library)
