"""Training a model from a base. Every stage learns from what the one before it gives out of fold.

So one model is fitted for each fold, without that fold, beside the final one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mrgpu.core.options import METHODS
from mrgpu.datasets.records import Label, Record, assign_folds, load_label
from mrgpu.model.parts import Model
from mrgpu.retina.retina import Retina
from mrgpu.screening.pipeline import Pipeline, Settings
from mrgpu.signs.detector import DEFAULT_STAGE, LesionDetector
from mrgpu.signs.whitening.detector import WhiteningDetector
from mrgpu.training.adaptation import Comparison, compare
from mrgpu.training.classifiers import fit_classifier, fit_image_classifier, tabulate
from mrgpu.training.combiners import fit_combiner, sample_pixels, toward
from mrgpu.training.intake import gradable, is_graded, learnable_signs
from mrgpu.training.provenance import describe_training
from mrgpu.training.thresholds import Case, adapt_rules
from mrgpu.training.workbench import Options, Workbench, fingerprint_of

_PRIOR_PHOTOGRAPHS = 20  # A base model's combiner counts as much as this many marked photographs.


@dataclass(frozen=True)
class Trained:
    """The `model`, how one `method` did before and after, and whether its changes were `kept`."""

    model: Model
    method: str
    comparison: Comparison
    kept: bool


@dataclass(frozen=True)
class _Folds:
    """`models[k]` has not learned from the records whose `fold` is k. The last is the final one."""

    records: Sequence[Record]
    fold: Sequence[int]
    models: Sequence[Model]

    def without[Result](self, k: int, parts: Mapping[int, Result]) -> list[Result]:
        return [parts[index] for index in sorted(parts) if self.fold[index] != k]


def fit_model(records: Sequence[Record], base: Model, options: Options) -> Trained:
    """`base`, with each part refitted for which the records have labels, unless that does harm."""
    bench = Workbench(options)
    records = gradable(bench, records, base)
    fold = assign_folds(records, options.folds, options.seed).tolist()
    signs = learnable_signs(records, fold)
    folds = _Folds(records, fold, [base] * (max(fold) + 2))
    before = after = _cases(bench, folds)
    if options.steps:
        from mrgpu.training.tuning import fine_tune

        folds = replace(folds, models=fine_tune(bench, records, fold, base, signs))
    folds = _fit_parts(bench, folds, signs)
    if (model := folds.models[-1]) is not base:
        after = _cases(bench, folds)
    comparisons = {m: compare(base.rules[m], before[m], after[m], fold) for m in METHODS}
    # Masks teach outlines too, which these figures do not see, so only harm undoes them.
    kept = {
        m: own.gain > 0 or (model is not base and own.gain == 0) for m, own in comparisons.items()
    }
    if model is not base:
        kept |= dict.fromkeys(METHODS[1:], True)  # The papers' classifiers are the user's now.
        if not kept["default"]:
            model = _with_default_of(base, model)
    if model is base and not kept["default"]:
        signs = []
    rules = {m: adapt_rules(base.rules[m], after[m]) for m in METHODS if kept[m]}
    model = replace(model, rules={**base.rules, **rules})
    provenance = describe_training(base, model, records, signs, kept["default"])
    return Trained(
        replace(model, provenance=provenance), "default", comparisons["default"], kept["default"]
    )


def fit_thresholds(cases: Sequence[Case], base: Model, method: str, seed: int) -> Trained:
    """`base` with one method's thresholds adapted to the scores that it gave, if that helps."""
    records = [case.record for case in cases]
    fold = assign_folds(records, Options.folds, seed).tolist()
    comparison, model = compare(base.rules[method], cases, cases, fold), base
    if kept := comparison.gain > 0:
        model = replace(base, rules={**base.rules, method: adapt_rules(base.rules[method], cases)})
    provenance = describe_training(base, model, records, [], kept)
    return Trained(replace(model, provenance=provenance), method, comparison, kept)


def _with_default_of(base: Model, model: Model) -> Model:
    """`model`, with all that the default method rests on taken back from `base`."""
    if any(combiner.maps != ("logits",) for combiner in base.combiners.values()):
        return base
    own = {n: s for n, s in base.scorings.items() if n.endswith(("/network", f"/{DEFAULT_STAGE}"))}
    scorings = {**model.scorings, **own}
    return replace(model, segmenters=base.segmenters, combiners=base.combiners, scorings=scorings)


def _fit_parts(bench: Workbench, folds: _Folds, signs: Sequence[str]) -> _Folds:
    """The papers' classifiers of `signs`, and then their combiners and cutoffs."""
    options = bench.options

    def table(retina: Retina, detector: LesionDetector, label: Label, record: Record) -> Any:
        return tabulate(retina, detector, label, record.random(options.seed))

    def pixels(retina: Retina, detector: LesionDetector, label: Label, record: Record) -> Any:
        return sample_pixels(retina, detector, label, record.random(options.seed))

    def image(retina: Retina, detector: LesionDetector, label: Label, record: Record) -> Any:
        assert isinstance(detector, WhiteningDetector)
        blobs = detector.detect(retina, "pls").blobs
        assert blobs is not None
        return detector.image_features(retina, blobs), label.mask is not None

    def classifier(model: Model, sign: str, tables: Sequence[Any]) -> Model:
        return fit_classifier(model, sign, tables, np.random.default_rng(options.seed))

    def combiner(model: Model, sign: str, samples: Sequence[Any]) -> Model:
        marked = sum(sample.truth.any() for sample in samples)
        return toward(
            model, fit_combiner(model, sign, samples), sign, marked / (marked + _PRIOR_PHOTOGRAPHS)
        )

    folds = _fit_step(bench, folds, "features", signs, table, classifier)
    folds = _fit_step(bench, folds, "maps", signs, pixels, combiner)
    whitening = [sign for sign in signs if sign == "whitening"]
    return _fit_step(
        bench,
        folds,
        "whitening",
        whitening,
        image,
        lambda m, _, rows: fit_image_classifier(m, rows),
    )


def _fit_step(
    bench: Workbench,
    folds: _Folds,
    title: str,
    signs: Sequence[str],
    measure: Callable[[Retina, Any, Label, Record], Any],
    fit: Callable[[Model, str, Sequence[Any]], Model],
) -> _Folds:
    def measure_signs(pipeline: Pipeline, retina: Retina, record: Record) -> dict[str, Any]:
        return {
            sign: measure(retina, pipeline.detectors[sign], label, record)
            for sign in signs
            if is_graded(record, sign) and (label := load_label(record, sign, retina.view.frame))
        }

    wanted = [i for i, r in enumerate(folds.records) if any(is_graded(r, sign) for sign in signs)]
    measured = _out_of_fold(bench, folds, title, measure_signs, wanted, signs)
    for sign in signs:
        parts = {index: own[sign] for index, own in measured.items() if sign in own}
        models = [fit(model, sign, folds.without(k, parts)) for k, model in enumerate(folds.models)]
        folds = replace(folds, models=models)
    return folds


def _cases(bench: Workbench, folds: _Folds) -> dict[str, list[Case]]:
    """Every record's scores out of fold, by method."""

    def score(pipeline: Pipeline, retina: Retina, _: Record) -> dict[str, dict[str, float]]:
        return {m: {s: d.score for s, d in pipeline.detect(retina, m).items()} for m in METHODS}

    scores = _out_of_fold(bench, folds, "scores", score, range(len(folds.records)))
    return {m: [Case(r, scores[i][m]) for i, r in enumerate(folds.records)] for m in METHODS}


def _out_of_fold[Result](
    bench: Workbench,
    folds: _Folds,
    title: str,
    measure: Callable[[Pipeline, Retina, Record], Result],
    wanted: Sequence[int],
    *depends_on: Any,
) -> dict[int, Result]:
    """Measure each wanted record with the model that has not seen it."""
    results: dict[int, Result] = {}
    for k, model in enumerate(folds.models[:-1]):
        if indices := [index for index in wanted if folds.fold[index] == k]:
            pipeline, records = Pipeline(bench.backend, model, Settings()), folds.records
            key = (title, fingerprint_of(model), depends_on)
            name = f"{title}, fold {k + 1} of {len(folds.models) - 1}"
            found = bench.measure(name, key, pipeline, measure, [records[i] for i in indices])
            results.update(zip(indices, found, strict=True))
    return results
