"""Score a finished run or a model against labels, or cross-validate training on them."""

import argparse
import math
import tempfile
from dataclasses import replace
from pathlib import Path

from mrgpu.cli.arguments import add_column_option, positive
from mrgpu.cli.training_arguments import add_training_options, check_steps, palette_of, whole
from mrgpu.core.parallel import limit_libraries
from mrgpu.errors import MrgpuError
from mrgpu.evaluation.plan import DESIGNS, FOLDS, Plan

_ONLY_WITH_RESULTS = ("by", "compare", "column", "skip_unmatched")
_ONLY_WITHOUT_RESULTS = ("cross_validate", "folds", "steps", "cache", "simulations", "color")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--model",
        type=Path,
        metavar="PATH",
        help="the model to test, or to train each fold from (default: the built-in model)",
    )
    parser.add_argument(
        "--cross-validate",
        choices=DESIGNS,
        help="train without what is tested: two patients at a time as in 2012, one patient, "
        "one of --folds groups of patients, or one camera",
    )
    parser.add_argument("--folds", type=positive, metavar="N", help=f"of k-fold (default: {FOLDS})")
    parser.add_argument(
        "--steps", type=whole, default=0, metavar="N", help="of fine-tuning in each fold"
    )
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep features for another run")
    for name, purpose in (
        ("prevalence", "for predictive values"),
        ("specificity", "at which to read sensitivity"),
        ("sensitivity", "at which to read specificity"),
    ):
        parser.add_argument(
            f"--{name}",
            type=_share,
            default=getattr(Plan, name),
            metavar="SHARE",
            help=f"{purpose} (default: %(default)s)",
        )
    parser.add_argument(
        "--neighbors",
        type=_neighbors,
        default=Plan.neighbors,
        metavar="K,K,...",
        help="values of k to sweep (default: %(default)s)",
    )
    parser.add_argument(
        "--simulations",
        type=whole,
        default=0,
        metavar="N",
        help="also test on N simulated photographs made from each healthy eye",
    )
    add_training_options(parser, needs_manifest=False)
    finished = parser.add_argument_group("scoring a finished run, with no screening")
    finished.add_argument(
        "--results",
        type=Path,
        metavar="DIR",
        help="the --out of `mrgpu screen`. With no MANIFEST, its finished reviews are the labels",
    )
    finished.add_argument(
        "--by",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="subgroups (default: camera, and the columns that the run kept)",
    )
    finished.add_argument(
        "--compare", type=Path, metavar="DIR", help="another run, for a paired comparison"
    )
    add_column_option(finished)
    finished.add_argument(
        "--skip-unmatched",
        action="store_true",
        help="leave out the labels of what is not in the run, and count them",
    )


def _share(text: str) -> float:
    share = float(text) if text.replace(".", "", 1).isdecimal() else math.nan
    if not 0 < share <= 1:
        raise argparse.ArgumentTypeError(f"expected a share over 0 and up to 1, got {text!r}")
    return share


def _neighbors(text: str) -> tuple[int, ...]:
    return tuple(sorted(set(map(positive, text.split(",")))))


def run(arguments: argparse.Namespace) -> int:
    for name in _ONLY_WITHOUT_RESULTS if arguments.results else _ONLY_WITH_RESULTS:
        if getattr(arguments, name):
            needs = "cannot go with" if arguments.results else "needs"
            raise MrgpuError(f"--{name.replace('_', '-')} {needs} --results")
    if not (arguments.results or arguments.manifest):
        raise MrgpuError("give a MANIFEST of labels, or --results with finished reviews")
    plan = Plan(
        prevalence=arguments.prevalence,
        specificity=arguments.specificity,
        sensitivity=arguments.sensitivity,
        neighbors=arguments.neighbors,
        simulations=arguments.simulations,
        seed=arguments.seed,
        device=arguments.device,
        threads=arguments.threads,
    )
    return (_score_run if arguments.results else _score_model)(arguments, plan)


def _score_run(arguments: argparse.Namespace, plan: Plan) -> int:
    from mrgpu.evaluation.validation.page import PAGE
    from mrgpu.evaluation.validation.run import Study, validate
    from mrgpu.evaluation.validation.tables import headline

    study = Study(
        arguments.results,
        arguments.manifest,
        arguments.column,
        arguments.by,
        arguments.compare,
        arguments.skip_unmatched,
        arguments.model,
    )
    print(headline(validate(study, arguments.out, plan)))
    print(f"Page: {(arguments.out / PAGE).absolute().as_uri()}")
    return 0


def _score_model(arguments: argparse.Namespace, plan: Plan) -> int:
    design = arguments.cross_validate or ("k-fold" if arguments.folds else None)
    if arguments.folds and design != "k-fold":
        raise MrgpuError(f"--folds goes with k-fold: the {design} design sets its own folds")
    if arguments.steps and not design:
        raise MrgpuError("--steps goes with --cross-validate: a fixed model is not trained")
    check_steps(arguments.steps)

    from mrgpu.datasets.manifest import read_records
    from mrgpu.evaluation.designs import split
    from mrgpu.evaluation.run import claim, evaluate, refit
    from mrgpu.evaluation.tables import headline
    from mrgpu.model.store import load_model
    from mrgpu.training.workbench import Options

    limit_libraries()
    out, seed, device, threads = arguments.out, arguments.seed, arguments.device, arguments.threads
    plan = replace(plan, design=design or plan.design)
    model = load_model(arguments.model)
    claim(out)
    # Beside the results, since what is cached derives from patients' photographs.
    with tempfile.TemporaryDirectory(prefix="cache-", dir=out, ignore_cleanup_errors=True) as own:
        cache = arguments.cache or Path(own)
        records = read_records(arguments.manifest, cache, palette_of(arguments), threads)
        if design:
            options = Options(cache, seed, steps=arguments.steps, device=device, threads=threads)
            splits = split(records, design, arguments.folds or FOLDS, seed)
            metrics = evaluate(refit(splits, model, options), out, plan)
        else:
            metrics = evaluate([(model, records)], out, plan)
    print(f"{headline(metrics)}\nWrote {out}.")
    return 1 if metrics["errors"] else 0
