"""Screen files or folders of photographs, and write tables of findings."""

import argparse
from pathlib import Path

from mrgpu.cli.arguments import add_screener_options, open_screener


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--maps", action="store_true", help="also write likelihood maps, overlays and splats"
    )
    add_screener_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.archive.run import screen_archive

    counts = screen_archive(
        open_screener(arguments), arguments.inputs, arguments.out, arguments.maps
    )
    print(", ".join(f"{counts[status]} {status}" for status in ("ok", "ungradable", "error")))
    return 1 if counts["error"] else 0
