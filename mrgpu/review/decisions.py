"""The files of decisions that graders export, and the copies that a run keeps of them."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import cattrs
import numpy as np
from cattrs.preconf.json import make_converter

from mrgpu.core.files import is_unchanged, replacing
from mrgpu.core.identity import Entry
from mrgpu.errors import MrgpuError
from mrgpu.eye.results import Eye
from mrgpu.eye.warp import DEGREES
from mrgpu.report.wording import LESION_NAMES
from mrgpu.review.review import Review, Reviews, fingerprint, regrade

FORMAT = "mrgpu decisions 1"
FOLDER = "decisions"
CONVERTER = make_converter(detailed_validation=False)

_MAX_BYTES = 50_000_000
_MAX_COORDINATE = 1e6
_log = logging.getLogger(__name__)


class Decisions:
    """Every file that a run took in is kept. The latest review of each photograph counts."""

    def __init__(self, out: Path) -> None:
        self._folder = out / FOLDER
        self._latest: dict[str, Review] = {}
        self._used: set[str] = set()
        for file in sorted(self._folder.glob("[!.]*.json")):
            self._note(read_reviews(file))

    def of(self, entries: Iterable[Entry]) -> Reviews:
        """The reviews of an eye's photographs as they are now."""
        if not self._latest:
            return {}
        found = {n: r for n, e in enumerate(entries) if (r := self._latest.get(fingerprint(e)))}
        self._used.update(review.fingerprint for review in found.values())
        return found

    def apply(self, eye: Eye, entries: Iterable[Entry]) -> Eye:
        """The eye as graders left it."""
        reviews = self.of(entries)
        return eye if all(each.is_empty for each in reviews.values()) else regrade(eye, reviews)

    def unused(self) -> list[str]:
        """The paths of the reviews that no photograph passed to `of` or `apply` has matched."""
        return [r.path for key, r in self._latest.items() if key not in self._used]

    def take_in(self, files: Sequence[Path], entries: Iterable[Entry]) -> None:
        """Keep `files` with the run that has these `entries`. One bad file refuses them all."""
        given = {file: read_reviews(file) for file in files}
        named = {review.fingerprint for reviews in given.values() for review in reviews}
        screened = {key: entry for entry in entries if (key := fingerprint(entry)) in named}
        for file, reviews in given.items():
            for review in reviews:
                if problem := _misfit(review, screened.get(review.fingerprint)):
                    raise MrgpuError(f"{file}: {review.path} {problem}. No decisions were applied")
        for file, reviews in given.items():
            content = file.read_bytes()
            with replacing(self._folder / f"{hashlib.sha256(content).hexdigest()[:16]}.json") as to:
                to.write_bytes(content)
            self._note(reviews)
        for file, reviews in given.items():
            for review in reviews:
                if self._latest[review.fingerprint].changed > review.changed:
                    _log.warning("%s: a later review of %s counts instead", file, review.path)

    def _note(self, reviews: Iterable[Review]) -> None:
        for review in reviews:
            known = self._latest.get(review.fingerprint, review)
            self._latest[review.fingerprint] = max(review, known, key=lambda each: each.changed)


def read_reviews(file: Path) -> list[Review]:
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES // 10**6} MB")
        content = json.loads(file.read_bytes())
        if content["format"] != FORMAT:
            raise ValueError(f"its format is {content['format']!r}, not {FORMAT!r}")
        reviews = CONVERTER.structure(content["reviews"], list[Review])
        for review in reviews:
            _check(review)
    except OSError as error:
        raise MrgpuError(f"cannot open the decisions {file}: {error.strerror}") from error
    except (
        cattrs.BaseValidationError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise MrgpuError(
            f"{file} is damaged, or was not exported from an mrgpu report ({error})"
        ) from error
    return reviews


def _check(review: Review) -> None:
    if review.changed.tzinfo is None:
        raise ValueError("a time has no zone")
    if set(review.accepted) & set(review.rejected):
        raise ValueError("a lesion is both accepted and rejected")
    for mark in review.added:
        if (mark.kind, mark.trait) not in LESION_NAMES or len(mark.outline) < 3:
            raise ValueError("an added lesion is of no known kind, or has no outline")
    warp = review.warp
    if not (3 <= len(warp.weights) <= len(DEGREES) and warp.radius > 0):
        raise ValueError("a warp is incomplete")
    corners = [corner for mark in review.added for corner in mark.outline]
    points = [point for point in (review.disc, review.fovea, warp.center, *corners) if point]
    if not np.all(np.abs(warp.invert(points)) < _MAX_COORDINATE):
        raise ValueError("a point is far outside the photograph")


def _misfit(review: Review, entry: Entry | None) -> str:
    if entry is None or entry.finding.status != "ok":
        return "is not in this run as it was reviewed: the photograph or its findings differ"
    if not is_unchanged(entry):
        return "has changed or gone since it was screened"
    if not {*review.accepted, *review.rejected} <= set(range(len(entry.finding.lesions))):
        return "does not have the lesions that were decided on"
    signs = {*review.complete, *(mark.kind for mark in review.added)}
    if others := [s for s in sorted(signs) if s not in entry.finding.scores]:
        return f"was not assessed for {others[0]}"
    return ""
