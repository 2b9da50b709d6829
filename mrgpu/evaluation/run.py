"""A whole evaluation: from folds to a folder of figures, tables and plots."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mrgpu.errors import MrgpuError
from mrgpu.evaluation.bootstrap import Figures
from mrgpu.evaluation.designs import Split
from mrgpu.evaluation.folder import METRICS, refuse_if_taken
from mrgpu.evaluation.measure import Fold, measure_folds
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.plots import PLOTS, write_plots
from mrgpu.evaluation.results import Result
from mrgpu.evaluation.summary import graded, resample, summarize
from mrgpu.evaluation.tables import TABLES, write_tables
from mrgpu.model.parts import Model
from mrgpu.training.fit import fit_model
from mrgpu.training.workbench import Options

_log = logging.getLogger(__name__)


def evaluate(folds: Iterable[Fold], out: Path, plan: Plan) -> Figures:
    """Test each fold's model on its records, pool the results, and write them under `out`."""
    claim(out)
    return write_evaluation(list(measure_folds(folds, plan)), out, plan)


def refit(splits: Sequence[Split], base: Model, options: Options) -> Iterator[Fold]:
    """Train each fold's model from `base`, one at a time, as `mrgpu train` would."""
    for number, (train, test) in enumerate(splits, 1):
        _log.info("fold %d of %d: training on %d photographs", number, len(splits), len(train))
        yield fit_model(train, base, options).model, test


def claim(out: Path) -> None:
    """Make the folder, or refuse one that holds anything that an evaluation would replace."""
    refuse_if_taken(out, (METRICS, *TABLES, *PLOTS))
    out.mkdir(parents=True, exist_ok=True)


def write_evaluation(results: Sequence[Result], out: Path, plan: Plan) -> Figures:
    if not results:
        raise MrgpuError("there are no photographs to test")
    for image, result in {result.record.image: result for result in results}.items():
        if result.status != "ok":
            _log.warning("%s is left out (%s): %s", image, result.status, result.reason)
    sample = resample(results, plan.seed)
    metrics = summarize(sample, plan)
    for name in metrics["seen_in_training"]:
        _log.warning("%s was in the model's training set, so it is no fair test", name)
    (out / METRICS).write_text(json.dumps(metrics, indent=1, allow_nan=False), encoding="utf-8")
    write_tables(results, metrics, out)
    write_plots(graded(sample), metrics, out)
    return metrics
