"""Reviews as a manifest and masks for `mrgpu train`, in each photograph's own pixels."""

import csv
import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrgpu.core.files import is_unchanged, replacing
from mrgpu.core.finding import Outline
from mrgpu.core.identity import Entry
from mrgpu.core.signs import SIGNS
from mrgpu.eye.results import Chart, Eye, Placement
from mrgpu.eye.shapes import Grid, depth, drawn_lesion, outline_of, polygon_of
from mrgpu.io.images import read_photograph
from mrgpu.results.tables import cell
from mrgpu.review.decision import subject_of
from mrgpu.review.regrade import own_lesions, own_outlines, verdict
from mrgpu.review.review import Review

MANIFEST = Path("training", "manifest.csv")
DOUBT_MARGIN_DD = 0.1
"""How far a lesion may reach beyond an outline that nobody checked, in disc diameters."""

_SIGNS = [name for name, sign in SIGNS.items() if sign.outlined]
_COLUMNS = (
    *("image", "patient", "eye", "visit", "camera"),
    *(f"{sign}{column}" for column in ("_mask", "_known_mask") for sign in _SIGNS),
    *("disc_x", "disc_y", "fovea_x", "fovea_y", "field_degrees"),
)
_MASK_PATTERN = "masks/" + "[0-9a-f]" * 16 + "*.png"
_Region = tuple[Outline, ...]
"""An outline, then those of its holes."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Labels:
    """One sign in one photograph. `absent` and `doubtful` yield to what is `present`."""

    present: tuple[_Region, ...]
    absent: tuple[_Region, ...]
    doubtful: tuple[Outline, ...]
    complete: bool


class TrainingSet:
    """A row for each photograph of which a grader has said something about a sign."""

    def __init__(self, out: Path) -> None:
        self._manifest = out / MANIFEST
        self._folder = self._manifest.parent
        self._rows: list[dict[str, str]] = []
        self._earlier: dict[str, list[dict[str, str]]] = defaultdict(list)
        if self._manifest.exists():
            with self._manifest.open(newline="", encoding="utf-8") as file:
                for row in csv.DictReader(file):
                    self._earlier[PureWindowsPath(row["image"]).name].append(row)

    def add(self, eye: Eye, entries: Sequence[Entry], review: Review) -> None:
        """A photograph that is gone keeps the row and the masks that it had."""
        for entry in entries:
            if entry.file.name in self._earlier and not entry.file.exists():
                rows = self._earlier.pop(entry.file.name)
                self._rows += [row for row in rows if not Path(row["image"]).exists()]
        reviewed = {each.photograph for each in review.said.values()}
        for chart in eye.charts:
            for field in chart.fields:
                if entries[field.photograph].digest in reviewed:
                    reviewed.remove(entries[field.photograph].digest)  # A copy gets no row.
                    self._add(eye, field, chart, entries, review)

    def _add(
        self, eye: Eye, field: Placement, chart: Chart, entries: Sequence[Entry], review: Review
    ) -> None:
        entry = entries[field.photograph]
        if not is_unchanged(entry):
            _log.warning("%s has changed or gone: its labels are not written anew", field.path)
            return
        cells: dict[str, str] = {}
        for sign in (sign for sign in _SIGNS if sign in eye.assessed):
            cells |= self._cells(entry, sign, _labels(sign, field, chart, entries, review))
        if cells:
            who = replace(entry.identity, eye=entry.identity.eye and eye.eye)
            facts = {"image": entry.file, "field_degrees": entry.field_degrees}
            facts |= vars(who) | _placed(entry, review)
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
    return {
        f"{name}_{axis}": value
        for name in ("disc", "fovea")
        for decision in review.on(name, entry.digest)
        if depth(entry.finding.field_outline, *decision.outline[0]) > 0
        for axis, value in zip("xy", decision.outline[0], strict=True)
    }


def _labels(
    sign: str, field: Placement, chart: Chart, entries: Sequence[Entry], review: Review
) -> _Labels:
    entry = entries[field.photograph]
    regions: dict[str, list[_Region]] = defaultdict(list)
    for lesion in (each for each in entry.finding.lesions if each.kind == sign):
        answer = review.answer(entry.digest, subject_of(lesion))
        regions[answer or "undecided"].append((lesion.outline, *lesion.holes))
    for own in (each for each in own_outlines(entry, review) if each.kind == sign):
        is_removed = own.topic == "drawn" and own.answer == "rejected"
        if not is_removed and (filled := drawn_lesion(sign, "", own.outline)):
            regions[own.answer].append((filled.outline, *own.holes))
    undecided = [region[0] for region in regions["undecided"]]
    return _Labels(
        present=tuple(regions["accepted"]),
        absent=tuple(regions["rejected"]),
        doubtful=(*undecided, *_seen_elsewhere(sign, field, chart, entries, review)),
        complete=bool(review.answer(entry.digest, f"complete {sign}")),
    )


def _seen_elsewhere(
    sign: str, field: Placement, chart: Chart, entries: Sequence[Entry], review: Review
) -> Iterator[Outline]:
    """Lesions that were outlined on other photographs only. This one may or may not show them."""
    lesions = [
        lesion
        for lesion in (*chart.lesions, *chart.candidates)
        if lesion.sightings and field.photograph not in dict(lesion.sightings)
        if lesion.kind == sign and verdict(lesion, entries, review) != "rejected"
    ]
    for decision, lesion in own_lesions(chart, entries, review):
        if lesion.kind == sign and decision.photograph != entries[field.photograph].digest:
            lesions.append(lesion)
    low, high = np.min(field.outline, 0), np.max(field.outline, 0)
    for polygon in map(polygon_of, lesions):
        if (polygon.max(0) > low).all() and (polygon.min(0) < high).all():
            yield outline_of(field.warp.invert(polygon))


def _masks(entry: Entry, labels: _Labels) -> Iterator[NDArray[np.bool_]]:
    """Where the sign is, then where that is known."""
    height, width = read_photograph(entry.file, enough=1).shape
    grid = Grid((0, 0), 1, (width, height))
    yield (present := grid.fill_regions(labels.present) > 0)
    doubtful = grid.fill(labels.doubtful)
    margin = round(DOUBT_MARGIN_DD * (entry.finding.disc_diameter_px or 0))
    edges = [np.rint(outline).astype(np.int32) for outline in labels.doubtful]
    cv2.polylines(doubtful, edges, True, 1, 2 * margin + 1)
    checked = grid.fill_regions(
        [(entry.finding.field_outline,)] if labels.complete else labels.absent
    )
    yield present | (checked > doubtful)
