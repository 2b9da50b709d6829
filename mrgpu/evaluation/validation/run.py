"""A whole validation: from a finished run and its labels to a folder of figures and one page."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from mrgpu import __version__
from mrgpu.archive.reader import open_run
from mrgpu.core.files import digest_of
from mrgpu.core.record import RunRecord
from mrgpu.core.signs import SIGNS
from mrgpu.errors import MrgpuError
from mrgpu.evaluation.bootstrap import RESAMPLES, Figures
from mrgpu.evaluation.folder import METRICS, refuse_if_taken
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.results import FUSED
from mrgpu.evaluation.validation.cases import Cases, identify, read_cases
from mrgpu.evaluation.validation.labels import Sheet, read_labels
from mrgpu.evaluation.validation.metrics import Analysis, flow
from mrgpu.evaluation.validation.page import PAGE, write_page
from mrgpu.evaluation.validation.questions import MR, Implications, questions
from mrgpu.evaluation.validation.reference import settle
from mrgpu.evaluation.validation.subgroups import MOST_GROUPS
from mrgpu.evaluation.validation.tables import TABLES, write_tables
from mrgpu.io.spreadsheet import column_name
from mrgpu.model.store import DEFAULT_MODEL, load_model

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    """The `labels` of the run in `results`, or None for its graders' finished reviews.

    `columns` gives headings by role, and `by` the subgroups, if not the usual ones. `compare` is
    another run of the same photographs. `model` is the run's, if that was not the built-in one.
    """

    results: Path
    labels: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    by: Sequence[str] = ()
    compare: Path | None = None
    skip_unmatched: bool = False
    model: Path | None = None


def validate(study: Study, out: Path, plan: Plan) -> Figures:
    """Nothing is written unless every label is good."""
    refuse_if_taken(out, (METRICS, PAGE, *TABLES))
    with open_run(study.results) as run:
        cases, record, files = read_cases(run), run.record, run.tally()
        subgroups = [*map(column_name, study.by)] or ["camera", *run.kept_columns]
    sheet = _label(study, cases, subgroups)
    analysis = Analysis(cases, plan)
    metrics: Figures = {
        "version": __version__,
        "plan": {n: getattr(plan, n) for n in ("prevalence", "specificity", "sensitivity", "seed")},
        "resamples": RESAMPLES,
        "run": asdict(record),
        "reference": {
            "source": "labels" if study.labels else "reviews",
            "read_from": Implications(sheet.asked).sources,
            "unmatched_rows": sheet.unmatched,
            "identified_by_labels": len(sheet.identities),
        },
        "seen_in_training": _seen_in_training(cases, record, study.model),
        "flow": flow(cases, files),
        "subgroups": dict(_subgroups(analysis, subgroups, chosen=bool(study.by))),
    }
    if study.compare:
        with open_run(study.compare) as run:
            other, facts = read_cases(run), asdict(run.record)
        identify(other, sheet.identities)
        metrics["comparison"] = {"run": facts} | analysis.comparison(other)
        if not any(metrics["comparison"][level] for level in cases.by_level()):
            raise MrgpuError(f"{study.compare} has none of the labelled cases of {study.results}")
    metrics |= analysis.overall() | {"graders": analysis.graders()}
    # As where the photographs are screened anew.
    for name, own in metrics["photographs"].items():
        if name in (MR, *SIGNS):
            metrics[FUSED if name == MR else name] = {
                "image_auc": own["auc"],
                "image_auc_ci": own["auc_ci"],
            }
    out.mkdir(parents=True, exist_ok=True)
    write_page(metrics, out / PAGE)
    write_tables(cases, metrics, out)
    (out / METRICS).write_text(json.dumps(metrics, indent=1, allow_nan=False), encoding="utf-8")
    return metrics


def _label(study: Study, cases: Cases, subgroups: Sequence[str]) -> Sheet:
    if study.labels:
        sheet = read_labels(study.labels, cases, study.columns, subgroups, study.skip_unmatched)
    else:
        sheet = Sheet(tuple(questions()))
    settle(cases, sheet.asked, by_reviews=not study.labels)
    if not any(case.truth for level in cases.by_level().values() for case in level):
        raise MrgpuError(
            f"{study.labels} gives no reference for anything in the run: its labels are empty, or "
            "its graders never agree"
            if study.labels
            else f"{study.results} has no finished review on which the graders agree: give a "
            "spreadsheet of labels, or finish some eyes in `mrgpu review`"
        )
    return sheet


def _subgroups(
    analysis: Analysis, columns: Sequence[str], chosen: bool
) -> Iterator[tuple[str, Figures]]:
    counts = {column: analysis.count_groups(column) for column in columns}
    if chosen and (empty := [column for column, count in counts.items() if not count]):
        raise MrgpuError(
            f"no labelled case has a value for {' or '.join(empty)}: --by takes camera, visit, a "
            "column of the labels, or one that `mrgpu screen --keep` kept"
        )
    for column, count in counts.items():
        if chosen or 1 < count <= MOST_GROUPS:
            yield column, analysis.subgroups(column)
        elif count > MOST_GROUPS:
            _log.info(
                "%s has %d values: for so many subgroups, give --by %s", column, count, column
            )


def _seen_in_training(cases: Cases, record: RunRecord, model: Path | None) -> list[str] | None:
    """The labelled photographs that the model learned from, or None if the model is not at hand."""
    if digest_of(model or DEFAULT_MODEL) != record.model_sha256:
        if model:
            raise MrgpuError(f"{model} is not the model that screened this run")
        return None
    known = set(load_model(model).provenance.photographs)
    eyes = [eye for patient in cases.patients if patient.truth for eye in patient.parts]
    eyes += [eye for eye in cases.eyes if eye.truth]
    used = {part for eye in eyes for part in eye.parts} | {c for c in cases.photographs if c.truth}
    return sorted(case.names[0][0] for case in used if case.digest in known)
