"""The default method on one photograph at several sizes, from file to finding."""

from collections.abc import Iterator

from benchmarks.results import Result
from benchmarks.workload import STANDARD_SIZE, Workload
from mrgpu.screening.screener import Screener
from mrgpu.screening.throughput import measure_throughput

LARGEST = (8160, 6120)
MOSAIC_DEGREES = 90
"""More pixels cost only their decoding. A mosaic also holds more retina, as a wider field does."""

_SIZES = ((512, 512), STANDARD_SIZE, (4288, 2848), LARGEST)


def measure(workload: Workload) -> Iterator[Result]:
    wide = Screener(device=workload.device, threads=workload.threads, field_degrees=MOSAIC_DEGREES)
    cases = [(size, workload.screener, "") for size in _SIZES]
    for size, screener, note in [*cases, (LARGEST, wide, f" over {MOSAIC_DEGREES} degrees")]:
        path = workload.resized(workload.sample[0], size)
        finding = screener.analyze(path)
        speed = measure_throughput(screener, [path], workload.seconds)
        graded = finding.status == "ok"
        outcome = f"{len(finding.lesions)} lesions" if graded else f"turned away: {finding.reason}"
        name = f"{size[0]}x{size[1]}{note}"
        yield Result(f"{name}, one at a time", speed.alone, outcome)
        yield Result(f"{name}, in a batch", speed.in_batch, plotted=graded)
