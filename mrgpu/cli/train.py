"""Train a model on labelled photographs, starting from the built-in one."""

import argparse
import importlib.util
import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

from mrgpu.cli.arguments import add_device_options
from mrgpu.errors import MrgpuError
from mrgpu.parallel import limit_libraries

if TYPE_CHECKING:
    from mrgpu.training.annotation import Color, Palette

_STEPS_PER_PHOTOGRAPH = 15
_MOST_STEPS = 3000

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, metavar="MANIFEST")
    parser.add_argument("--out", type=Path, required=True, metavar="PATH")
    parser.add_argument("--model", type=Path, metavar="PATH", help="the model to start from")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="default: PATH.cache")
    parser.add_argument(
        "--steps",
        type=whole,
        metavar="N",
        help="of fine-tuning, which needs the train extra; 0 keeps the network as it is "
        f"(default: {_STEPS_PER_PHOTOGRAPH} for each photograph with a mask, up to {_MOST_STEPS})",
    )
    parser.add_argument("--seed", type=whole, default=0, metavar="N")
    parser.add_argument("--overwrite", action="store_true", help="replace a model at --out")
    add_color_option(parser)
    add_device_options(parser)


def add_color_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--color",
        type=_color,
        action="append",
        default=[],
        metavar="SIGN=RRGGBB",
        help="an annotation's color for hemorrhage, whitening, discoloration, or marks to ignore",
    )


def palette_of(arguments: argparse.Namespace) -> "Palette":
    """A color that the user names is no longer that of any other sign."""
    from mrgpu.training.annotation import PALETTE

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
    match = re.fullmatch(r"(hemorrhage|whitening|discoloration|ignore)=#?([0-9a-fA-F]{6})", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected something like whitening=0000ff, got {text!r}")
    red, green, blue = bytes.fromhex(match[2])
    return match[1], (red, green, blue)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.model.store import load_model, save_model
    from mrgpu.training.fit import fit_model
    from mrgpu.training.manifest import read_records
    from mrgpu.training.workbench import Options

    out: Path = arguments.out
    if out.is_dir():
        raise MrgpuError(f"{out} is a folder: --out names the model's file")
    if out.exists() and not arguments.overwrite:
        raise MrgpuError(f"{out} exists: choose another --out, or give --overwrite")
    limit_libraries()
    cache = arguments.cache or out.with_name(out.name + ".cache")
    base = load_model(arguments.model)
    records = read_records(arguments.manifest, cache, palette_of(arguments), arguments.threads)
    out.parent.mkdir(parents=True, exist_ok=True)
    steps = _steps(arguments.steps, sum(any(record.masks.values()) for record in records))
    options = Options(
        cache, arguments.seed, steps=steps, device=arguments.device, threads=arguments.threads
    )
    model = fit_model(records, base, options)
    save_model(model, out)
    for part, sentence in model.provenance.trained_on.items():
        print(f"{part}: {sentence}")
    print(f"Wrote {out}. The cache, {cache}, holds copies of the photographs and can be deleted.")
    return 0


def _steps(asked: int | None, masked: int) -> int:
    steps = min(_STEPS_PER_PHOTOGRAPH * masked, _MOST_STEPS) if asked is None else asked
    if steps and not importlib.util.find_spec("torch"):
        advice = "fine-tuning the network needs the train extra: pip install '.[train]'"
        if asked:
            raise MrgpuError(advice)
        log.info("the network stays as it is, since %s", advice)
        return 0
    return steps
