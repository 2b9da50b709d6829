"""How fast this machine screens photographs, from file to finding."""

import platform
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from llvmlite.binding import get_host_cpu_name

from mrgpu.core.finding import Finding
from mrgpu.errors import MrgpuError
from mrgpu.screening.screener import Screener


@dataclass(frozen=True)
class Throughput:
    """Seconds for each photograph: `alone` one at a time, and `in_batch` on every thread."""

    alone: float
    in_batch: float


class Analyzer(Protocol):
    def analyze(self, photograph: Path, /) -> Finding: ...


def describe_cpu() -> str:
    return f"{platform.machine()} ({get_host_cpu_name()})"


def describe_hardware(screener: Screener) -> str:
    cpu = f"{describe_cpu()}, threads: {screener.threads}"
    return cpu if screener.device == "cpu" else f"{screener.device} and {cpu}"


def gradable_sample(screener: Analyzer, paths: Sequence[Path], count: int) -> list[Path]:
    """Up to `count` gradable photographs, spread over `paths`.

    The others are turned away early, so timing them would overstate the speed.
    """
    stride = max(1, len(paths) // count)
    sample, refusal = [], "there are no photographs"
    # Each place in the sample has a few tries, so that a folder of other pictures fails quickly.
    for path in [path for first in range(min(stride, 4)) for path in paths[first::stride]]:
        finding = screener.analyze(path)
        if finding.status != "ok":
            refusal = f"{path}: {finding.reason}"
            continue
        sample.append(path)
        if len(sample) == count:
            break
    if not sample:
        raise MrgpuError(f"found no gradable photograph to time ({refusal})")
    return sample


def measure_throughput(screener: Screener, paths: Sequence[Path], seconds: float) -> Throughput:
    """Time gradable `paths` for about `seconds` each way, once everything is loaded."""
    screener.analyze(paths[0])
    next(screener.analyze_many(paths[:1]))
    return time_both_ways(screener.analyze, screener.analyze_many, paths, screener.threads, seconds)


def time_both_ways(
    one: Callable[[Path], object],
    many: Callable[[Iterable[Path]], Iterable[object]],
    paths: Sequence[Path],
    threads: int,
    seconds: float,
) -> Throughput:
    """Each way takes whole rounds of `paths`, so that both time the same photographs."""
    alone = median_seconds(lambda: [one(path) for path in paths], seconds) / len(paths)
    start = time.perf_counter()

    def rounds() -> Iterator[Path]:
        given = 0
        while given < threads or time.perf_counter() - start < seconds:
            yield from paths
            given += len(paths)

    count = sum(1 for _ in many(rounds()))
    return Throughput(alone, (time.perf_counter() - start) / count)


def median_seconds(
    work: Callable[[], object], seconds: float, before: Callable[[], object] = lambda: None
) -> float:
    """The median wall time of `work`, run once and then again until `seconds` are spent.

    `before` runs ahead of each repeat, off the clock.
    """
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
