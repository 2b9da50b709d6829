"""Timing the workers that `mrgpu screen` uses, and a record of it that names no file or person."""

import os
import platform
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from mrgpu.archive.ledger.findings import Job, Outcome
from mrgpu.archive.ledger.packing import unpack
from mrgpu.archive.pool import Failure, Pool, run_all
from mrgpu.archive.work import Examiner
from mrgpu.core.finding import Finding
from mrgpu.errors import DeviceError, MrgpuError
from mrgpu.io.images import read_photograph
from mrgpu.screening.gpus import find_gpus, library_versions
from mrgpu.screening.throughput import describe_cpu, gradable_sample, time_both_ways

_SAMPLE = 12  # photographs


class _Workers:
    """Counts the photographs that each of the `devices` really screened."""

    def __init__(self, examiner: Examiner, pool: Pool) -> None:
        self._examiner, self._pool = examiner, pool
        self.devices: Counter[str] = Counter()

    def analyze(self, path: Path) -> Finding:
        (outcome,) = self._outcomes([path])
        if outcome.status == "error":
            return Finding("", "error", outcome.reason)
        return unpack(outcome.finding, Finding)

    def screen(self, paths: Iterable[Path]) -> Iterator[Outcome]:
        for outcome in self._outcomes(paths):
            if outcome.status == "error":  # It would count as a quick one.
                raise MrgpuError(f"a photograph failed while it was timed: {outcome.reason}")
            self.devices[outcome.device] += 1
            yield outcome

    def _outcomes(self, paths: Iterable[Path]) -> Iterator[Outcome]:
        for _, result in run_all(self._pool, self._examiner, map(Job, paths)):
            yield Outcome("error", result.reason) if isinstance(result, Failure) else result


def run_benchmark(
    examiner: Examiner, pool: Pool, paths: Sequence[Path], seconds: float
) -> dict[str, Any]:
    """Time some of `paths` for about `seconds` each way, once every worker has started."""
    workers, record, threads = _Workers(examiner, pool), examiner.record, pool.threads()
    sample = gradable_sample(workers, paths, _SAMPLE)
    list(workers.screen(islice(cycle(sample), 2 * threads)))
    workers.devices.clear()
    speed = time_both_ways(
        lambda path: list(workers.screen([path])), workers.screen, sample, threads, seconds
    )
    return {
        "format": "mrgpu benchmark 1",
        "photographs_per_second": 1 / speed.in_batch,
        "seconds_one_at_a_time": speed.alone,
        "photographs_by_device": dict(sorted(workers.devices.items())),
        "device_asked_for": examiner.device,
        "threads": threads,
        "cpu": describe_cpu(),
        "cores": os.cpu_count(),
        "gpus": _gpus(),
        "system": f"{platform.system()} {platform.release()}",
        "versions": {**record.versions, **library_versions()},
        "model_sha256": record.model_sha256,
        "settings": dict(record.settings),
        "sample": [_measures(path) for path in sample],
    }


def _gpus() -> list[str]:
    with suppress(DeviceError):
        return find_gpus()
    return []


def _measures(path: Path) -> dict[str, float]:
    """Rounded, since an exact size could single out a file."""
    height, width = read_photograph(path, enough=1).shape
    megabytes = path.stat().st_size / 1e6
    return {"megapixels": round(height * width / 1e6, 1), "megabytes": round(megabytes, 1)}
