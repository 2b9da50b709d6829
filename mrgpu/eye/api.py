"""Grading, joining and comparing the photographs of one eye, from Python."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mrgpu.core.finding import Finding
from mrgpu.core.identity import Entry, Identity, parse_eye
from mrgpu.errors import MrgpuError
from mrgpu.eye.change.compare import compare_eyes
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.reading import Reading
from mrgpu.eye.registration.layout import Atlas, lay_out
from mrgpu.eye.registration.matching import RegistrationError
from mrgpu.eye.registration.mosaic import Mosaic, blend, covering
from mrgpu.eye.results import Change, Eye, Unplaced
from mrgpu.screening.device import thread_budget
from mrgpu.screening.screener import Screener

File = str | os.PathLike[str]
Files = File | Iterable[File]

_LONGEST = 6000  # pixels of a mosaic: five fields in a row at working scale


def grade(
    photographs: Files,
    screener: Screener | None = None,
    *,
    patient: str = "",
    eye: str = "",
    visit: str = "",
    inverted: bool = False,
) -> Eye:
    """Screen the files of one eye at one visit, count each lesion once, and grade the eye.

    `eye` is its side, if known. `inverted` pictures are turned by 180 degrees, as through an
    indirect lens.
    """
    files, identity = _paths(photographs), Identity(patient, parse_eye(eye), visit)
    screener = screener or Screener()
    settings = screener.settings
    findings = screener.analyze_many(files)
    entries = [
        Entry(file, identity, finding, field_degrees=settings.field_degrees, inverted=inverted)
        for file, finding in zip(
            files, map(_turned, findings) if inverted else findings, strict=True
        )
    ]
    rule = screener.model.rules[settings.method][settings.operating_point]
    return assess_eye(entries, lay_out(entries, threads=screener.threads), rule)


def mosaic(
    photographs: Iterable[File], *, field_degrees: float | None = None, threads: int | None = None
) -> Mosaic:
    """Join overlapping photographs of one eye. It needs no model.

    Those that do not join are `left_out`. Raises `RegistrationError` if no two do.
    """
    files = _paths(photographs)
    if len(files) < 2:
        raise MrgpuError("a mosaic needs at least two photographs")
    threads = thread_budget(threads)
    readings = [Reading(file, field_degrees) for file in files]
    atlas = Atlas(dict(enumerate(readings)), threads)
    layout = atlas.layout()
    left_out = tuple(Unplaced(str(files[number]), reason) for number, reason in layout.reasons)
    placed = layout.groups[0]
    if len(placed) < 2:
        lines = [f"{each.path}: {each.reason}" for each in left_out]
        raise RegistrationError("\n  ".join(["no two of the photographs can be joined", *lines]))
    edges = [warp.apply(atlas.sketches[number].edge()) for number, warp in placed]
    chosen = dict(placed[i] for i in covering(edges))
    views = [readings[number].view() for number in chosen]
    return replace(blend(views, list(chosen.values()), _LONGEST, threads), left_out=left_out)


def compare(before: Eye | Files, after: Eye | Files, screener: Screener | None = None) -> Change:
    """Which lesions of one eye are new, persisting or resolved. Each visit is an `Eye` or files.

    Raises `MrgpuError`, with the reason, if the visits cannot be compared.
    """
    if not (isinstance(before, Eye) and isinstance(after, Eye)):
        screener = screener or Screener()
    earlier, later = (
        given if isinstance(given, Eye) else grade(given, screener) for given in (before, after)
    )
    change = compare_eyes(earlier, later, threads=screener.threads if screener else 1)
    if change.reason:
        raise MrgpuError(change.reason)
    return change


def _turned(finding: Finding) -> Finding:
    """An inverted picture looks like the other eye."""
    if finding.laterality is None:
        return finding
    return replace(finding, laterality="left" if finding.laterality == "right" else "right")


def _paths(photographs: Files) -> list[Path]:
    """A file that is named twice counts once."""
    listed = [photographs] if isinstance(photographs, str | os.PathLike) else photographs
    if not (files := list(dict.fromkeys(map(Path, listed)))):
        raise MrgpuError("no photographs were given")
    return files
