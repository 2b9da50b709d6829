"""Train a model on labelled photographs, starting from the built-in one."""

import argparse
import logging
from pathlib import Path

from mrgpu.cli.training_arguments import add_training_options, check_steps, palette_of, whole
from mrgpu.core.parallel import limit_libraries
from mrgpu.errors import MrgpuError

_STEPS_PER_PHOTOGRAPH = 15
_MOST_STEPS = 3000

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="PATH", help="the new model")
    parser.add_argument("--model", type=Path, metavar="PATH", help="the model to start from")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="default: PATH.cache")
    parser.add_argument(
        "--steps",
        type=whole,
        metavar="N",
        help="of fine-tuning, which needs the train extra; 0 keeps the network as it is "
        f"(default: {_STEPS_PER_PHOTOGRAPH} for each photograph with a mask, up to {_MOST_STEPS})",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a model at --out")
    add_training_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.datasets.manifest import read_records
    from mrgpu.model.store import load_model, save_model
    from mrgpu.training.fit import fit_model
    from mrgpu.training.workbench import Options

    out: Path = arguments.out
    if out.is_dir():
        raise MrgpuError(f"{out} is a folder: --out names the model's file")
    if out.exists() and not arguments.overwrite:
        raise MrgpuError(f"{out} exists: choose another --out, or give --overwrite")
    check_steps(arguments.steps)
    limit_libraries()
    cache = arguments.cache or out.with_name(out.name + ".cache")
    base = load_model(arguments.model)
    records = read_records(arguments.manifest, cache, palette_of(arguments), arguments.threads)
    out.parent.mkdir(parents=True, exist_ok=True)
    if (steps := arguments.steps) is None:
        steps = _default_steps(sum(any(record.masks.values()) for record in records))
    options = Options(
        cache, arguments.seed, steps=steps, device=arguments.device, threads=arguments.threads
    )
    model = fit_model(records, base, options)
    save_model(model, out)
    for part, sentence in model.provenance.trained_on.items():
        print(f"{part}: {sentence}")
    for point, after in model.thresholds["default"].items():
        before = base.thresholds["default"][point]
        moves = (f"{name} {before[name]:.3f} to {after[name]:.3f}" for name in after)
        print(f"{point} thresholds: {', '.join(moves)}")
    print(f"Wrote {out}. The cache, {cache}, holds copies of the photographs and can be deleted.")
    return 0


def _default_steps(masked: int) -> int:
    steps = min(_STEPS_PER_PHOTOGRAPH * masked, _MOST_STEPS)
    try:
        check_steps(steps)
    except MrgpuError as error:
        log.warning("the network stays as it is, since %s", error)
        return 0
    return steps
