"""Reviews as a manifest and masks for `mrgpu train`, in each photograph's own pixels."""

import csv
import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrgpu.core.files import is_unchanged, replacing
from mrgpu.core.finding import Outline
from mrgpu.core.identity import Entry
from mrgpu.core.signs import SIGNS
from mrgpu.eye.results import Chart, Eye, Placement
from mrgpu.eye.shapes import Grid, depth, outline_of, polygon_of
from mrgpu.eye.warp import Warp
from mrgpu.io.images import read_photograph
from mrgpu.results.tables import cell
from mrgpu.review.review import Review, Reviews, chart_reviews, verdict

MANIFEST = Path("training", "manifest.csv")
DOUBT_MARGIN_DD = 0.1
"""How far a lesion may reach beyond an outline that nobody checked, in disc diameters."""

_COLUMNS = (
    *("image", "patient", "eye", "visit", "camera"),
    *(f"{sign}{column}" for column in ("_mask", "_known_mask") for sign in SIGNS),
    *("disc_x", "disc_y", "fovea_x", "fovea_y", "field_degrees"),
)
_MASK_PATTERN = "masks/" + "[0-9a-f]" * 16 + "*.png"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Labels:
    """One sign in one photograph. `absent` and `doubtful` yield to what is `present`."""

    present: tuple[Outline, ...]
    absent: tuple[Outline, ...]
    doubtful: tuple[Outline, ...]
    complete: bool


class TrainingSet:
    """A row for each photograph of which a grader has said something about a sign."""

    def __init__(self, out: Path, field_degrees: object) -> None:
        self._field_degrees = field_degrees
        self._manifest = out / MANIFEST
        self._folder = self._manifest.parent
        self._rows: list[dict[str, str]] = []

    def add(self, eye: Eye, entries: Sequence[Entry], reviews: Reviews) -> None:
        for chart in eye.charts:
            for field in (field for field in chart.fields if field.photograph in reviews):
                entry = entries[field.photograph]
                if not is_unchanged(entry):
                    _log.warning("%s has changed or gone: left out of training", field.path)
                    continue
                cells: dict[str, str] = {}
                for sign in eye.assessed:
                    cells |= self._cells(entry, sign, _labels(sign, entry, field, chart, reviews))
                if cells:
                    facts = {"image": entry.file, "field_degrees": self._field_degrees}
                    facts |= vars(entry.identity) | _placed(entry, reviews[field.photograph])
                    self._rows.append({name: cell(fact) for name, fact in facts.items()} | cells)

    def write(self) -> None:
        """Also removes what earlier reviews left that no longer holds."""
        if not self._rows and not self._manifest.exists():
            return
        with (
            replacing(self._manifest) as partial,
            partial.open("w", newline="", encoding="utf-8", errors="replace") as file,
        ):
            table = csv.DictWriter(file, _COLUMNS)
            table.writeheader()
            table.writerows(self._rows)
        named = {self._folder / text for row in self._rows for text in row.values()}
        for mask in set(self._folder.glob(_MASK_PATTERN)) - named:
            mask.unlink()

    def _cells(self, entry: Entry, sign: str, labels: _Labels) -> dict[str, str]:
        if not (labels.complete or labels.present or labels.absent):
            return {}
        all_known = labels.complete and not labels.doubtful
        if all_known and not labels.present:
            return {f"{sign}_mask": "none"}
        # Named by content, so that only a new review costs any drawing.
        stem = hashlib.sha256(f"{entry.digest}{labels}".encode()).hexdigest()[:16]
        columns = [f"{sign}_mask"] + [f"{sign}_known_mask"] * (not all_known)
        cells = {column: f"masks/{stem}-{column}.png" for column in columns}
        if not all((self._folder / name).exists() for name in cells.values()):
            for name, mask in zip(cells.values(), _masks(entry, labels), strict=False):
                with replacing(self._folder / name) as partial:
                    Image.fromarray(mask).save(partial, "PNG")
        return cells


def _placed(entry: Entry, review: Review) -> dict[str, float]:
    """The landmarks that the grader put inside this photograph's field."""
    own = review.in_frame(Warp())
    return {
        f"{name}_{axis}": value
        for name, point in (("disc", own.disc), ("fovea", own.fovea))
        if point and depth(entry.finding.field_outline, *point) > 0
        for axis, value in zip("xy", point, strict=True)
    }


def _labels(sign: str, entry: Entry, field: Placement, chart: Chart, reviews: Reviews) -> _Labels:
    review = reviews[field.photograph].in_frame(Warp())
    own = {
        index: lesion.outline
        for index, lesion in enumerate(entry.finding.lesions)
        if lesion.kind == sign
    }
    accepted = [own.pop(index) for index in review.accepted if index in own]
    rejected = [own.pop(index) for index in review.rejected if index in own]
    return _Labels(
        present=(*accepted, *(mark.outline for mark in review.added if mark.kind == sign)),
        absent=tuple(rejected),
        doubtful=(*own.values(), *_seen_elsewhere(sign, field, chart, reviews)),
        complete=sign in review.complete,
    )


def _seen_elsewhere(
    sign: str, field: Placement, chart: Chart, reviews: Reviews
) -> Iterator[Outline]:
    """Lesions that were outlined on other photographs only. This one may or may not show them."""
    polygons = [
        polygon_of(lesion)
        for lesion in (*chart.lesions, *chart.candidates)
        if lesion.kind == sign and lesion.sightings and verdict(lesion, reviews) != "rejected"
        if field.photograph not in dict(lesion.sightings)
    ]
    for number, review in chart_reviews(chart, reviews).items():
        if number != field.photograph:
            polygons += [np.array(mark.outline) for mark in review.added if mark.kind == sign]
    low, high = np.min(field.outline, 0), np.max(field.outline, 0)
    for polygon in polygons:
        if (polygon.max(0) > low).all() and (polygon.min(0) < high).all():
            yield outline_of(field.warp.invert(polygon))


def _masks(entry: Entry, labels: _Labels) -> Iterator[NDArray[np.bool_]]:
    """Where the sign is, then where that is known."""
    height, width = read_photograph(entry.file, enough=1).shape
    grid = Grid((0, 0), 1, (width, height))
    yield (present := grid.fill(labels.present) > 0)
    doubtful = grid.fill(labels.doubtful)
    margin = round(DOUBT_MARGIN_DD * (entry.finding.disc_diameter_px or 0))
    edges = [np.rint(outline).astype(np.int32) for outline in labels.doubtful]
    cv2.polylines(doubtful, edges, True, 1, 2 * margin + 1)
    checked = grid.fill([entry.finding.field_outline] if labels.complete else labels.absent)
    yield present | (checked > doubtful)
