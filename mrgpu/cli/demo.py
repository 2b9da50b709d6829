"""Screen a photograph that needs no download."""

import argparse
from pathlib import Path

from mrgpu.cli import screen
from mrgpu.cli.arguments import add_screener_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("mrgpu-demo"), metavar="DIR")
    add_screener_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.samples import RETINA

    status = screen.run(argparse.Namespace(**vars(arguments), inputs=[RETINA], maps=True))
    print(f"Tables and pictures are in {arguments.out}")
    return status
