"""From trained networks to a whole model: its vote, scores and thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from mrgpu.core.options import OPERATING_POINTS
from mrgpu.core.record import Rule
from mrgpu.datasets.public import CREDIT, TRAINED_ON
from mrgpu.datasets.records import Record
from mrgpu.errors import UngradableError
from mrgpu.model.architecture import LIGHT
from mrgpu.model.parts import Combiner, Linear, Model, Provenance, Scoring, Segmenter
from mrgpu.retina.frame import FIELD_DEGREES
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.screening.pipeline import Pipeline, Settings
from mrgpu.training import pretrained
from mrgpu.training.examples import Example
from mrgpu.training.observations import Observation, observe, observe_simulated
from mrgpu.training.reference import Rows, fit_reference, labelled_splats
from mrgpu.training.scores import Lesions, fit_scoring
from mrgpu.training.thresholds import FALSE_POSITIVE_RATES, Case, fit_rule
from mrgpu.training.workbench import Workbench, fingerprint_of

_ALONE = ("logits",), Linear(np.ones(1, np.float32), 0)
_COMBINERS = {
    "hemorrhage": Combiner(("hemorrhage", "pool"), *_ALONE),
    "whitening": Combiner(
        ("whitening", "patchy_whitening", "sheet"),
        *_ALONE,
        ("exudate", "hemorrhage", "white_center"),
    ),
    "discoloration": Combiner(("orange_vessel", "white_vessel"), *_ALONE),
}
_CUTOFF = 0.3  # Candidates are generous, and the fitted scores then weigh them.
_MEASURES = {
    "hemorrhage": ("area", "certainty", "off_vessels", "vote", "narrow"),
    "whitening": ("area", "certainty", "vote"),
    "discoloration": ("area", "certainty", "length", "vote"),
}
_ALARM_COST = 8  # The thresholds lie among the highest few healthy eyes, so those matter most.
_SURE_LENGTH = 80  # working pixels
_UNSEEN_MARGIN = 0.85  # Other cameras give more false alarms, so the rates are set this much lower.
_REFERENCE_PHOTOGRAPHS = 60  # of each kind, from each camera
_SIMULATED = 80
_LEVELS = np.arange(_CUTOFF, 0.9, 0.01)


def assemble(
    bench: Workbench, networks: Sequence[Segmenter], examples: Sequence[Example], papers: Model
) -> Model:
    """A model with the `networks`, a vote from the `examples`, and the classifiers of `papers`.

    Its default scores and thresholds are not fitted yet.
    """
    scorings = dict(papers.scorings)
    for sign, measures in _MEASURES.items():
        scoring = Scoring(_CUTOFF, 1, dict.fromkeys(measures, 1), full_length=_SURE_LENGTH)
        scorings |= {f"{sign}/network": scoring, f"{sign}/default": scoring}
    undecided = dict.fromkeys(OPERATING_POINTS, Rule(dict.fromkeys(_COMBINERS, 0.5)))
    taught = {example.record.digest for example in examples if not example.record.simulated}
    credit = (*CREDIT, pretrained.CREDIT)
    model = replace(
        papers,
        light=LIGHT,
        segmenters=tuple(networks),
        combiners=_COMBINERS,
        scorings=scorings,
        rules={**papers.rules, "default": undecided},
        provenance=Provenance(TRAINED_ON, credit, tuple(sorted(taught))),
    )
    by_key = {example.record.key: example for example in examples}

    def rows(pipeline: Pipeline, retina: Retina, record: Record) -> Rows:
        return labelled_splats(retina, model, by_key[record.key].planes(), record.random())

    def kind(record: Record) -> str:
        return repr((record.camera, record.simulated, record.diseased, any(record.masks.values())))

    chosen = sample_of([example.record for example in examples], kind, _REFERENCE_PHOTOGRAPHS)
    # At the scale of their labels, whatever their anatomy says.
    pipeline = Pipeline(bench.backend, model, Settings(field_degrees=FIELD_DEGREES))
    splats = bench.measure("reference", ("splats", fingerprint_of(model)), pipeline, rows, chosen)
    return replace(
        model, pooled_reference=fit_reference(splats, list(_COMBINERS), bench.options.seed)
    )


def sample_of(records: Sequence[Record], kind: Callable[[Record], str], most: int) -> list[Record]:
    """At most `most` records of each kind, chosen by their content."""
    ordered = sorted(records, key=lambda record: (kind(record), record.digest))
    return [record for _, own in groupby(ordered, kind) for record in list(own)[:most]]


def observed(
    bench: Workbench, model: Model, records: Sequence[Record], simulated: bool = False
) -> list[Observation]:
    """As users screen, with no word of the field of view. The `simulated` are a healthy sample."""
    records = [replace(record, field_degrees=None) for record in records]
    if simulated:
        healthy = [record for record in records if record.diseased is False]
        records = sample_of(healthy, lambda _: "", _SIMULATED)
    cutoffs = {name: scoring.cutoff for name, scoring in model.scorings.items()}
    key = (
        "observed",
        simulated,
        fingerprint_of((model.segmenters, model.pooled_reference)),
        cutoffs,
    )
    pipeline = Pipeline(bench.backend, model, Settings())
    return bench.measure(
        "scores", key, pipeline, observe_simulated if simulated else observe, records
    )


def with_decision(model: Model, seen: Sequence[Observation], vote: bool = True) -> Model:
    """`model` with its default scores and thresholds fitted to what was `seen`.

    Each sign's score must tell healthy eyes from real ones that have the sign, and from a single
    clear simulated lesion.
    """
    seen = [each for each in seen if each.lesions and each.record.diseased is not None]
    healthy = [each for each in seen if not each.record.diseased]
    scorings = dict(model.scorings)
    for sign, measures in _MEASURES.items():
        lesions = [_clearest(each.lesions[sign]) for each in seen if each.record.simulated]
        lesions += [each.lesions[sign] for each in seen if _has(each.record, sign)]
        labels = [True] * len(lesions) + [False] * len(healthy)
        lesions += [each.lesions[sign] for each in healthy]
        for stage, votes in (("network", False), ("default", vote)):
            powers = {name: 1 for name in measures if votes or name != "vote"}
            start = replace(scorings[f"{sign}/{stage}"], powers=powers)
            scorings[f"{sign}/{stage}"] = fit_scoring(start, lesions, labels, _ALARM_COST)
    model = replace(model, scorings=scorings)
    cases = [Case(each.record, each.scores(model)) for each in seen]
    rules = {
        point: fit_rule(model.rules["default"][point], cases, _UNSEEN_MARGIN * rate)
        for point, rate in FALSE_POSITIVE_RATES.items()
    }
    return replace(model, rules={**model.rules, "default": rules})


def _has(record: Record, sign: str) -> bool:
    """Whether a real eye is marked with the sign. A diabetic one is taken to have hemorrhages."""
    return not record.simulated and bool(
        record.shows(sign) or (sign == "hemorrhage" and record.diseased)
    )


def _clearest(lesions: Lesions) -> Lesions:
    order = np.argsort(np.sqrt(lesions["area"]) * lesions["likelihood"] ** 4)
    return {name: values[order[-1:]] for name, values in lesions.items()}


def with_clear_level(model: Model, seen: Sequence[Observation]) -> Model:
    """`model` with the likelihood from which a candidate is counted: the one at which counts of
    hemorrhages best match the experts' masks. The other signs have no counts to go by."""
    marked = [each for each in seen if each.marked and each.lesions]
    counts = [
        (e.lesions["hemorrhage"]["likelihood"] >= _LEVELS[:, None]).sum(axis=1) for e in marked
    ]
    errors = np.log1p(counts) - np.log1p([[each.marked or 0] for each in marked])
    level = round(float(_LEVELS[np.square(errors).sum(axis=0).argmin()]), 2)
    own = {
        n: replace(model.scorings[n], clear_level=level)
        for n in (f"{s}/default" for s in _MEASURES)
    }
    return replace(model, scorings={**model.scorings, **own})


def with_paper_thresholds(bench: Workbench, model: Model, records: Sequence[Record]) -> Model:
    """`model` with the thresholds of the 2012 and 2017 methods fitted to the healthy `records`."""
    methods = [method for method in model.rules if method != "default"]

    def score(pipeline: Pipeline, retina: Retina, record: Record) -> dict[str, Case]:
        try:
            check_quality(retina)
        except UngradableError:
            return {}
        found = {method: pipeline.detect(retina, method) for method in methods}
        return {m: Case(record, {s: d.score for s, d in found[m].items()}) for m in methods}

    pipeline = Pipeline(bench.backend, model, Settings())
    healthy = [record for record in records if record.diseased is False]
    healthy = sample_of(healthy, lambda record: record.camera, _REFERENCE_PHOTOGRAPHS)
    key = ("papers", fingerprint_of((model.segmenters, model.reference, model.linear)))
    cases = [own for own in bench.measure("papers' scores", key, pipeline, score, healthy) if own]
    rules = {
        method: {
            point: fit_rule(model.rules[method][point], [own[method] for own in cases], rate)
            for point, rate in FALSE_POSITIVE_RATES.items()
        }
        for method in methods
    }
    return replace(model, rules={**model.rules, **rules})
