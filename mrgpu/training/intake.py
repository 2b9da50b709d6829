"""Which of a user's photographs and labels can be learned from."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from mrgpu.core.signs import SIGNS
from mrgpu.datasets.records import Record
from mrgpu.errors import MrgpuError, UngradableError
from mrgpu.io.images import read_mask
from mrgpu.model.parts import Model
from mrgpu.retina.frame import read_view
from mrgpu.retina.quality import check_quality
from mrgpu.screening.pipeline import Pipeline, Settings
from mrgpu.training.workbench import Workbench, fingerprint_of

log = logging.getLogger(__name__)


def gradable(bench: Workbench, records: Sequence[Record], base: Model) -> list[Record]:
    """The records that screening would give a result for. The others are named in the log."""
    pipeline, fingerprint = Pipeline(bench.backend, base, Settings()), fingerprint_of(base)

    def fault(record: Record) -> str:
        def check() -> str:
            try:
                check_quality(pipeline.read(record.image, record.field_degrees))
            except UngradableError as error:
                return str(error)
            return ""

        return bench.cached(("quality", fingerprint, record.digest, record.field_degrees), check)

    kept = []
    for record, reason in zip(records, bench.each("quality", fault, records), strict=True):
        if reason:
            log.warning("%s is left out: %s", record.image, reason)
        else:
            kept.append(record)
    if not kept:
        raise MrgpuError("none of the photographs is gradable")
    return kept


def learnable_signs(records: Sequence[Record], fold: Sequence[int]) -> list[str]:
    """The signs that are marked in two folds. With one, nothing could be fitted out of fold."""
    signs = []
    for sign in SIGNS:
        marked = [(r, k) for r, k in zip(records, fold, strict=True) if r.shows(sign)]
        if len({k for record, k in marked if is_graded(record, sign)}) > 1:
            signs.append(sign)
        elif marked:
            log.warning("%s is not refitted: too few patients have it fully marked", sign)
    return signs


def is_graded(record: Record, sign: str) -> bool:
    """Whether the label holds over most of the retina. A classifier that had seen only lesions and
    their look-alikes would find lesions everywhere."""
    known = record.known.get(sign)
    return sign in record.masks and (known is None or _covers_most(record.image, known, record.key))


@lru_cache(maxsize=4096)
def _covers_most(image: Path, known: Path, _version: str) -> bool:
    view = read_view(image)
    inside = view.frame.resample(read_mask(known, view.frame.shape).astype(np.uint8))
    return bool(inside[view.mask > 0].mean() > 0.5)
