"""Train a model on labelled photographs, starting from the built-in one."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from mrgpu.cli.training_arguments import add_training_options, check_steps, palette_of, whole
from mrgpu.core.parallel import limit_libraries
from mrgpu.errors import MrgpuError

if TYPE_CHECKING:
    from mrgpu.model.parts import Model
    from mrgpu.training.fit import Trained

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
    parser.add_argument(
        "--results",
        type=Path,
        metavar="DIR",
        help="take the scores from this finished run, and adapt only the thresholds",
    )
    add_training_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.datasets.manifest import read_records
    from mrgpu.model.store import load_model, save_model
    from mrgpu.training.finished_run import fit_to_run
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
    if arguments.results:
        trained = fit_to_run(records, arguments.results, arguments.model, arguments.seed)
    else:
        if (steps := arguments.steps) is None:
            steps = _default_steps(sum(any(record.masks.values()) for record in records))
        options = Options(
            cache, arguments.seed, steps=steps, device=arguments.device, threads=arguments.threads
        )
        trained = fit_model(records, base, options)
    save_model(trained.model, out)
    _report(base, trained)
    print(f"Wrote {out}.")
    if cache.exists():
        print(f"The cache, {cache}, holds copies of the photographs and can be deleted.")
    return 0


def _report(base: "Model", trained: "Trained") -> None:
    for part, sentence in trained.model.provenance.trained_on.items():
        print(f"{part}: {sentence}")
    for point, rule in trained.model.rules[trained.method].items():
        before = base.rules[trained.method][point].thresholds
        moves = (
            f"{sign} {before[sign]:.3f} to {level:.3f}" for sign, level in rule.thresholds.items()
        )
        print(f"{point} thresholds: {', '.join(moves)}")
        print(f"  flagged before: {trained.comparison.before[point]}")
        print(f"  flagged after, out of fold: {trained.comparison.after[point]}")
    if not trained.kept:
        print(f"Training brought no gain out of fold, so the {trained.method} method is unchanged.")


def _default_steps(masked: int) -> int:
    steps = min(_STEPS_PER_PHOTOGRAPH * masked, _MOST_STEPS)
    try:
        check_steps(steps)
    except MrgpuError as error:
        log.warning("the network stays as it is, since %s", error)
        return 0
    return steps
