"""Training a model. Every stage learns from what the one before it gives out of fold.

So one model is fitted for each fold, without that fold, beside the final one.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from mrgpu.datasets.records import Label, Record, assign_folds, load_label
from mrgpu.errors import UngradableError
from mrgpu.model.parts import Model
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.retina.scale import read_retina
from mrgpu.screening.pipeline import Pipeline, Settings
from mrgpu.training.classifiers import fit_classifier, tabulate
from mrgpu.training.combiners import fit_combiner, sample_pixels
from mrgpu.training.intake import gradable, is_graded, learnable_signs
from mrgpu.training.provenance import describe_training
from mrgpu.training.thresholds import Scores, fit_decision, score_photograph
from mrgpu.training.workbench import Options, Workbench, fingerprint_of

_Result = TypeVar("_Result")
_COMPACT_PHOTOGRAPHS = 24  # for each sign: without it, and with it simulated

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Folds:
    """`models[k]` has not learned from the records whose `fold` is k. The last is the final one,
    which learns from all but the `unseen_camera`."""

    records: Sequence[Record]
    fold: Sequence[int]
    models: Sequence[Model]
    unseen_camera: str | None = None


def fit_model(records: Sequence[Record], base: Model, options: Options) -> Model:
    """`base`, with each part refitted for which the records have labels."""
    bench = Workbench(options)
    records = gradable(bench, records, base)
    fold = assign_folds(records, options.folds, options.seed).tolist()
    signs = learnable_signs(records, fold)
    folds = Folds(records, fold, [base] * (max(fold) + 2))
    if options.steps:
        from mrgpu.training.tuning import fine_tune

        folds = replace(folds, models=fine_tune(bench, records, fold, base, signs))
    model = fit_parts(bench, folds, signs).models[-1]
    return replace(model, provenance=describe_training(base, model, records, signs))


def fit_parts(bench: Workbench, folds: Folds, signs: Sequence[str]) -> Folds:
    """The classifiers and combiners of `signs`, then fusion and thresholds."""
    chosen = {sign: _teachers(folds.records, sign, bench.options) for sign in signs}

    def for_signs(measure: Callable[..., Any]) -> Callable[[int, Pipeline, Retina], Any]:
        def run(index: int, pipeline: Pipeline, retina: Retina) -> dict[str, Any]:
            record = folds.records[index]
            return {
                sign: measure(record, pipeline, retina, sign, label)
                for sign in signs
                if index in chosen[sign] and (label := load_label(record, sign, retina.view.frame))
            }

        return run

    def table(record: Record, pipeline: Pipeline, retina: Retina, sign: str, label: Label) -> Any:
        return tabulate(retina, pipeline.detectors[sign], label, record.random(bench.options.seed))

    def pixels(record: Record, pipeline: Pipeline, retina: Retina, sign: str, label: Label) -> Any:
        rng = record.random(bench.options.seed)
        return sample_pixels(retina, pipeline.detectors[sign], label, record.simulated, rng)

    def classifier(model: Model, sign: str, tables: Sequence[Any]) -> Model:
        return fit_classifier(model, sign, tables, bench.options)

    taught = {
        i: [s for s in signs if i in chosen[s]] for i in sorted(set().union(*chosen.values()))
    }
    for title, measure, fit in (("features", table, classifier), ("maps", pixels, fit_combiner)):
        measured = _out_of_fold(bench, folds, title, for_signs(measure), taught)
        for sign in signs:
            parts = {index: own[sign] for index, own in measured.items() if sign in own}
            models = [fit(m, sign, _without(folds, k, parts)) for k, m in enumerate(folds.models)]
            folds = replace(folds, models=models)
    return _decide(bench, folds)


def _decide(bench: Workbench, folds: Folds) -> Folds:
    def score(_: int, pipeline: Pipeline, retina: Retina) -> Scores | str:
        try:
            check_quality(retina)
        except UngradableError as error:
            return str(error)
        return score_photograph(pipeline, retina)

    simulated = [index for index, record in enumerate(folds.records) if record.simulated]
    spare = set(simulated) - set(simulated[::4])  # They only weigh the signs against each other.
    wanted = dict.fromkeys(sorted(set(range(len(folds.records))) - spare))
    scored = {}
    for index, scores in _out_of_fold(bench, folds, "scores", score, wanted).items():
        if isinstance(scores, str):
            log.warning("%s sets no threshold: %s", folds.records[index].image, scores)
        else:
            scored[index] = folds.records[index], scores
    models = [fit_decision(m, _without(folds, k, scored)) for k, m in enumerate(folds.models)]
    return replace(folds, models=models)


def _teachers(records: Sequence[Record], sign: str, options: Options) -> set[int]:
    labelled = [index for index, record in enumerate(records) if is_graded(record, sign)]
    if not options.compact:
        return set(labelled)
    labelled.sort(key=lambda index: records[index].random(options.seed).random())
    marked = [index for index in labelled if records[index].shows(sign)]
    return {
        *(index for index in marked if not records[index].simulated),
        *[index for index in marked if records[index].simulated][:_COMPACT_PHOTOGRAPHS],
        *[index for index in labelled if not records[index].shows(sign)][:_COMPACT_PHOTOGRAPHS],
    }


def _out_of_fold(
    bench: Workbench,
    folds: Folds,
    title: str,
    measure: Callable[[int, Pipeline, Retina], _Result],
    wanted: dict[int, Any],
) -> dict[int, _Result]:
    """Measure each wanted record with the model that has not seen it.

    The values of `wanted` say what else a result depends on, for the cache.
    """
    results: dict[int, _Result] = {}
    for k, model in enumerate(folds.models[:-1]):
        indices = [index for index in wanted if folds.fold[index] == k]
        pipeline = Pipeline(bench.backend, model, Settings())
        fingerprint = fingerprint_of(model)

        def run(index: int, pipeline: Pipeline = pipeline, fingerprint: Any = fingerprint) -> Any:
            record = folds.records[index]
            source = (bench.backend, record.image, pipeline.network, record.field_degrees)
            key = (title, fingerprint, record.key, wanted[index])
            return bench.recall(key, lambda: measure(index, pipeline, read_retina(*source)))

        found = bench.each(f"{title}, fold {k + 1} of {len(folds.models) - 1}", run, indices)
        results.update(zip(indices, found, strict=True))
    return results


def _without(folds: Folds, k: int, parts: dict[int, _Result]) -> list[_Result]:
    camera = folds.unseen_camera if k == len(folds.models) - 1 else None
    seen = [i for i in sorted(parts) if folds.fold[i] != k and folds.records[i].camera != camera]
    return [parts[index] for index in seen]
