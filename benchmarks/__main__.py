"""Time mrgpu and the libraries in one run, and write results.json, results.md and a plot."""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import cpuinfo
import cv2
import platformdirs
from threadpoolctl import threadpool_limits

from benchmarks.plot import plot_throughput
from benchmarks.results import Run, load_run, markdown, regressions, save_run, table
from benchmarks.sections import archive, commands, joining, signs, sizes, stages, vote, whole
from benchmarks.workload import Workload
from mrgpu.cli.arguments import add_device_options, positive
from mrgpu.cli.benchmark import find_photographs
from mrgpu.screening.device import thread_budget
from mrgpu.screening.throughput import describe_hardware

SECTIONS = {
    "whole": whole.measure,
    "vote": vote.measure,
    "archive": archive.measure,
    "joining": joining.measure,
    "stages": stages.measure,
    "signs": signs.measure,
    "sizes": sizes.measure,
    "commands": commands.measure,
}
HEADLINE = ("whole", "vote", "archive", "joining")
_ROWS = (500_000, 2_300_000)
_LIBRARIES = "mrgpu numba numpy scipy scikit-image scikit-learn onnxruntime faiss-cpu"


def main(argv: Sequence[str]) -> int:
    """1 if a figure has regressed, and else 0."""
    arguments = _parser().parse_args(argv)
    headline = arguments.headline
    saved = load_run(arguments.compare) if arguments.compare else None
    arguments.out.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        workload = Workload(
            find_photographs(arguments.photographs),
            arguments.device,
            thread_budget(arguments.threads),
            sorted(arguments.rows or (_ROWS[:1] if headline else _ROWS)),
            arguments.queries,
            arguments.files,
            arguments.frames,
            not headline,
            arguments.seconds,
            arguments.cache,
            Path(scratch),
        )
        run = Run(
            shlex.join(["python", "-m", "benchmarks", *argv]),
            f"{cpuinfo.get_cpu_info()['brand_raw']}, {describe_hardware(workload.screener)}; "
            f"{workload.limits}",
            {name: version(name) for name in _LIBRARIES.split()} | {"OpenCV": cv2.__version__},
        )
        print(run.hardware, end="\n\n")
        for name in arguments.sections or (HEADLINE if headline else SECTIONS):
            run.sections[name] = list(SECTIONS[name](workload))
            print(table(name, run.sections[name]), flush=True)
            # After each section, so that a run which is cut short keeps what it has measured.
            save_run(run, arguments.out / "results.json")
            (arguments.out / "results.md").write_text(markdown(run), encoding="utf-8")
            plot_throughput(run, arguments.out / "throughput.png")
    return _compare(run, saved) if saved else 0


def _compare(run: Run, saved: Run) -> int:
    worse = list(regressions(run, saved))
    print(f"Compared with a run on {saved.hardware}: {len(worse)} regressed", *worse, sep="\n")
    return int(bool(worse))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("photographs", nargs="*", type=Path, help="files or folders; default: the demo's")
    add("--sections", nargs="+", choices=SECTIONS, help="default: all")
    add("--headline", action="store_true", help="only the main figures, in a few minutes")
    add("--out", type=Path, default=Path("out", "benchmarks"), metavar="DIR")
    add("--compare", type=Path, metavar="JSON", help="flag regressions from this saved run")
    add("--rows", nargs="+", type=positive, help=f"reference sizes; default: {_ROWS}")
    add("--files", type=positive, default=200, metavar="N", help="for the archive section")
    add("--frames", type=positive, default=150, metavar="N", help="for the joining section")
    add("--queries", type=positive, default=4000, metavar="N")
    add("--seconds", type=float, default=0.7, help="spent repeating each timing")
    cache = platformdirs.user_cache_path("mrgpu") / "benchmarks"
    add("--cache", type=Path, default=cache, metavar="DIR", help="keeps the reference splats")
    add_device_options(parser)
    return parser


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
