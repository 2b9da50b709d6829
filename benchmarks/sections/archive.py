"""`mrgpu screen` on a folder of files, from its start to its report, beside the libraries."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Result
from benchmarks.workload import Workload


def measure(workload: Workload) -> Iterator[Result]:
    count, library = workload.file_count, workload.library_speed.in_batch
    folder = workload.folder_of_copies(count)
    # Whatever the first use of an install compiles is not timed here.
    workload.run_command("screen", workload.standard[0])
    for options in ([], ["--pages", "0"]):
        out = Path(tempfile.mkdtemp(dir=workload.scratch), "out")
        usage = workload.run_command("screen", folder, *options, out=out)
        with (out / "images.csv").open(encoding="utf-8-sig", newline="") as table:
            graded = sum(row["status"] == "ok" for row in csv.DictReader(table))
        name = f"`{' '.join(['screen', *options])}`, {count} files"
        conditions = f"{usage.seconds:.3g} s in all, with start-up and report; {graded} gradable"
        yield Result(f"{name}, for each", usage.seconds / count, conditions, library, plotted=True)
        yield Result(f"{name}: peak memory", usage.gigabytes, "with its workers", unit="GB")
