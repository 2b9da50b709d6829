"""Adapting a model's thresholds from the scores of a finished run, with no screening."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mrgpu.archive.reader import open_run
from mrgpu.core.files import digest_of
from mrgpu.datasets.records import Record
from mrgpu.errors import MrgpuError
from mrgpu.model.store import DEFAULT_MODEL, load_model
from mrgpu.training.fit import Trained, fit_thresholds
from mrgpu.training.thresholds import Case

log = logging.getLogger(__name__)


def fit_to_run(records: Sequence[Record], results: Path, model: Path | None, seed: int) -> Trained:
    """`model` is the file that screened `results`, or None for the built-in one."""
    if any(any(record.masks.values()) for record in records):
        raise MrgpuError("a finished run holds no pixels to learn masks from: leave out --results")
    with open_run(results) as run:
        if run.record.model_sha256 != digest_of(model or DEFAULT_MODEL):
            raise MrgpuError(f"another model screened {results}: name that one with --model")
        method, wanted = str(run.record.settings["method"]), {record.digest for record in records}
        findings = {e.digest: e.finding for e in run.entries() if e.digest in wanted}
    if missing := [str(record.image) for record in records if record.digest not in findings]:
        raise MrgpuError(f"these were not screened in {results}:\n" + "\n".join(missing))
    cases = []
    for record in records:
        if (finding := findings[record.digest]).status == "ok":
            cases.append(Case(record, finding.scores))
        else:
            log.warning("%s is left out: %s", record.image, finding.reason)
    if not cases:
        raise MrgpuError("none of the photographs is gradable")
    return fit_thresholds(cases, load_model(model), method, seed)
