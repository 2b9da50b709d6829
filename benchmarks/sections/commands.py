"""Start-up and peak memory: each command in a new process, as a user meets it."""

import tempfile
from collections.abc import Callable, Iterator

from benchmarks.labelled import write_labelled
from benchmarks.processes import Usage, run_python
from benchmarks.results import Result
from benchmarks.sections.sizes import LARGEST
from benchmarks.workload import Workload

_FIRST_RESULT = """
import sys, mrgpu
mrgpu.Screener(device=sys.argv[2], threads=int(sys.argv[3])).analyze(sys.argv[1])
"""
_FOLDER = 8  # photographs
_LABELLED = 6


def measure(workload: Workload) -> Iterator[Result]:
    scratch, photograph, rows = workload.scratch, workload.standard[0], min(workload.rows)
    threads = "--threads", workload.threads
    mrgpu = workload.run_command

    mrgpu("screen", photograph)  # Whatever the first use of an install compiles is not timed here.
    yield Result("`mrgpu --help`", workload.timed(lambda: run_python("-m", "mrgpu", "--help")))
    first = "-c", _FIRST_RESULT, photograph, workload.device, workload.threads
    # With empty caches this compiles every kernel. Then it finds them there.
    caches = dict.fromkeys(("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR"), tempfile.mkdtemp(dir=scratch))
    yield Result("First result in Python, compiling", run_python(*first, **caches).seconds, "once")
    yield Result("First result in Python", run_python(*first, **caches).seconds)

    folder = workload.folder_of_copies(_FOLDER)
    one_eye = folder / "0.jpg", folder / f"{len(workload.standard)}.jpg"
    model = workload.model_file(rows)
    largest = workload.resized(workload.sample[0], LARGEST)
    pipeline = workload.screener.batch_pipeline
    manifest = write_labelled(pipeline, workload.standard, _LABELLED, scratch / "labelled")
    commands: dict[str, Callable[[], Usage]] = {
        "`screen`, 1 photograph": lambda: mrgpu("screen", photograph),
        f"`screen`, {_FOLDER} photographs": lambda: mrgpu("screen", folder),
        f"`screen --pages 0`, {_FOLDER} photographs": lambda: mrgpu("screen", folder, "--pages", 0),
        f"`screen --maps`, {_FOLDER} photographs": lambda: mrgpu("screen", folder, "--maps"),
        f"`screen --method 2012`, {_FOLDER} photographs, {rows:,} rows": lambda: mrgpu(
            "screen", folder, "--method", "2012", "--model", model
        ),
        "`screen`, 1 photograph of 50 megapixels": lambda: mrgpu("screen", largest),
        "`compare`, 2 photographs": lambda: mrgpu("compare", *one_eye),
        "`mosaic`, 2 photographs": lambda: run_python(
            "-m", "mrgpu", "mosaic", *one_eye, "--out", scratch / "mosaic.jpg", *threads
        ),
        f"`train --steps 0`, {_LABELLED} simulated photographs": lambda: mrgpu(
            "train", manifest, "--steps", 0
        ),
        f"`evaluate`, {_LABELLED} simulated photographs": lambda: mrgpu("evaluate", manifest),
    }
    for name, command in commands.items():
        usage = command()
        yield Result(name, usage.seconds)
        yield Result(f"{name}: peak memory", usage.gigabytes, unit="GB")
