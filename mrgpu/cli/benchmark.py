"""Measure how many photographs a second this machine screens, on all its cores and GPUs."""

import argparse
import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from mrgpu.cli.arguments import add_screener_options, make_examiner, positive
from mrgpu.errors import MrgpuError

_ARCHIVE = 50_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="FOLDER", help="default: the demo's photograph"
    )
    parser.add_argument(
        "--seconds", type=positive, default=5, metavar="N", help="for each of the two timings"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="default: mrgpu-benchmark-DATE-TIME.json"
    )
    add_screener_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.archive.benchmark import run_benchmark
    from mrgpu.archive.local import local_pool
    from mrgpu.core.files import replacing
    from mrgpu.screening.device import worker_devices

    out = arguments.out or Path(time.strftime("mrgpu-benchmark-%Y%m%d-%H%M%S.json"))
    if out.exists():
        raise MrgpuError(f"{out} already exists: choose another --out")
    paths = find_photographs([arguments.folder] if arguments.folder else [])
    examiner, threads = make_examiner(arguments)
    with local_pool(worker_devices(arguments.device), threads) as pool:
        found = run_benchmark(examiner, pool, paths, arguments.seconds)
    gpus = [f"{name} and " for name in found["photographs_by_device"] if name != "cpu"]
    rate = found["photographs_per_second"]
    source = arguments.folder or "the demo: name a folder to time your camera's"
    print(
        f"Hardware       {''.join(gpus)}{found['cpu']}, threads: {threads}\n"
        f"Method         {arguments.method}, from file to finding\n"
        f"Photographs    {len(found['sample'])} of {len(paths)}, from {source}\n"
        f"One at a time  {found['seconds_one_at_a_time']:.3f} s each\n"
        f"In a batch     {rate:.2f} a second, or {_ARCHIVE:,} in {_ARCHIVE / rate / 3600:.1f} hours"
    )
    try:
        with replacing(out) as part:
            part.write_text(json.dumps(found, indent=2) + "\n")
    except OSError as error:
        logging.getLogger(__name__).warning("cannot write %s: %s", out, error.strerror)
        return 2 if arguments.out else 0
    print(f"Written to     {out}, which names no file or person and is safe to send")
    return 0


def find_photographs(inputs: Sequence[Path]) -> list[Path]:
    """What `screen` would find in `inputs`. With none, the demo's photograph."""
    from mrgpu.archive.listing import Listing
    from mrgpu.core.samples import RETINA
    from mrgpu.io.formats import is_photograph

    return sorted(found.path for found in Listing(inputs or [RETINA]) if is_photograph(found.file))
