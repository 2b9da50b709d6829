"""Measure how many photographs a second this machine screens."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from mrgpu.cli.arguments import add_screener_options, open_screener, positive

_SAMPLE = 12
_ARCHIVE = 50_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="FOLDER", help="default: the demo's photograph"
    )
    parser.add_argument(
        "--seconds", type=positive, default=5, metavar="N", help="for each of the two timings"
    )
    add_screener_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.screening.throughput import describe_hardware, gradable_sample, measure_throughput

    paths = find_photographs([arguments.folder] if arguments.folder else [])
    screener = open_screener(arguments)
    sample = gradable_sample(screener, paths, _SAMPLE)
    speed = measure_throughput(screener, sample, arguments.seconds)
    hours = _ARCHIVE * speed.in_batch / 3600
    source = arguments.folder or "the demo: name a folder to time your camera's"
    print(
        f"Hardware       {describe_hardware(screener)}\n"
        f"Method         {arguments.method}, from file to finding\n"
        f"Photographs    {len(sample)} of {len(paths)}, from {source}\n"
        f"One at a time  {speed.alone:.3f} s each\n"
        f"In a batch     {1 / speed.in_batch:.2f} a second, or {_ARCHIVE:,} in {hours:.1f} hours"
    )
    return 0


def find_photographs(inputs: Sequence[Path]) -> list[Path]:
    """What `screen` would find in `inputs`. With none, the demo's photograph."""
    from mrgpu.archive.listing import Listing
    from mrgpu.core.samples import RETINA
    from mrgpu.io.formats import is_photograph

    return sorted(found.path for found in Listing(inputs or [RETINA]) if is_photograph(found.file))
