"""Options that `train` and `evaluate` share."""

import argparse
import importlib.util
import re
from pathlib import Path
from typing import TYPE_CHECKING

from mrgpu.cli.arguments import add_device_options
from mrgpu.core.signs import SIGNS
from mrgpu.errors import MrgpuError

if TYPE_CHECKING:
    from mrgpu.datasets.annotation import Color, Palette


def add_training_options(parser: argparse.ArgumentParser, needs_manifest: bool = True) -> None:
    nargs = None if needs_manifest else "?"
    parser.add_argument(
        "manifest", nargs=nargs, type=Path, metavar="MANIFEST", help="photographs and labels"
    )
    parser.add_argument("--seed", type=whole, default=0, metavar="N")
    parser.add_argument(
        "--color",
        type=_color,
        action="append",
        default=[],
        metavar="SIGN=RRGGBB",
        help=f"an annotation's color for {', '.join(SIGNS)}, or marks to ignore",
    )
    add_device_options(parser)


def check_steps(steps: int | None) -> None:
    if steps and not importlib.util.find_spec("torch"):
        raise MrgpuError("fine-tuning the network needs PyTorch: install mrgpu's train extra")


def palette_of(arguments: argparse.Namespace) -> "Palette":
    """A color that the user names is no longer that of any other sign."""
    from mrgpu.datasets.annotation import PALETTE

    named: dict[str, list[Color]] = {}
    for name, color in arguments.color:
        named.setdefault(name, []).append(color)
    taken = [color for _, color in arguments.color]
    return {n: [c for c in colors if c not in taken] for n, colors in PALETTE.items()} | named


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, got {text!r}")
    return int(text)


def _color(text: str) -> tuple[str, "Color"]:
    match = re.fullmatch(rf"({'|'.join(SIGNS)}|ignore)=#?([0-9a-fA-F]{{6}})", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected something like whitening=0000ff, got {text!r}")
    red, green, blue = bytes.fromhex(match[2])
    return match[1], (red, green, blue)
