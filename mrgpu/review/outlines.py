"""Telling whether two outlines show one lesion, so that verdicts outlive the model's outlines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import cv2
import numpy as np

from mrgpu.core.finding import Finding, Lesion, Outline
from mrgpu.eye.grading.overlap import TOLERANCE_DD
from mrgpu.eye.shapes import Grid
from mrgpu.review.decision import Decision, subject_of

MOSTLY = 0.5
"""The share of an outline that must lie within another, to be taken for a part of it."""
SAME = 0.7
"""The share of each of two outlines that must lie within the other, for one to stand for both."""


def shape_of(lesion: Lesion) -> dict[str, Any]:
    """The fields in which a `Decision` describes the lesion. A speck becomes a small square."""
    x, y = lesion.x, lesion.y
    square = ((x - 1, y - 1), (x + 1, y - 1), (x + 1, y + 1), (x - 1, y + 1))
    outline = lesion.outline if len(lesion.outline) >= 3 else square
    return {"kind": lesion.kind, "trait": lesion.trait, "outline": outline, "holes": lesion.holes}


def share_within(outline: Outline, others: Iterable[Outline], tolerance: float = 0) -> float:
    """How much of the outline's area lies within `tolerance` pixels of any of the others."""
    corners = np.array(outline)
    low, high = corners.min(0) - tolerance, corners.max(0) + tolerance
    near = [o for o in map(np.array, others) if (o.max(0) >= low).all() & (o.min(0) <= high).all()]
    if not near:
        return 0.0
    grid = Grid.around(corners, 96, margin=tolerance + 1)
    distance = cv2.distanceTransform(1 - grid.fill(near), cv2.DIST_L2, 3)
    return float(np.mean(distance[grid.fill([corners]) > 0] <= tolerance * grid.scale))


def carry_verdicts(verdicts: Sequence[Decision], finding: Finding) -> list[Decision]:
    """One grader's `verdicts` on a photograph's lesions, as verdicts on those of `finding`.

    A verdict on an outline that the finding lacks goes to the lesion that has the same place and
    shape. A lesion that lies mostly within rejected outlines is rejected. An accepted or rejected
    outline that matches nothing keeps its own subject, and so stands as the grader's own.
    """
    lesions = {subject_of(lesion): lesion for lesion in finding.lesions}
    if all(each.subject in lesions for each in verdicts):
        return list(verdicts)
    tolerance = TOLERANCE_DD * (finding.disc_diameter_px or 0)
    near = _finder(verdicts, tolerance)
    carried = {each.subject: each for each in verdicts if each.subject in lesions}
    # A later verdict on the same lesion, as another model outlined it, replaces an earlier one.
    earlier = {
        each.subject: each
        for each in verdicts
        if each.subject not in lesions
        if not any(
            later.time > each.time and _is_same(each.outline, later.outline, tolerance)
            for later in near(each.kind, each.outline)
        )
    }
    for subject in (each for each in lesions if each not in carried):
        shape = shape_of(lesions[subject])
        kin = [each for each in near(shape["kind"], shape["outline"]) if each.subject in earlier]
        if source := _source(shape, kin, tolerance):
            carried[subject] = replace(source, subject=subject, **shape)
            if source.answer == "accepted":
                del earlier[source.subject]
    return [*carried.values(), *(each for each in earlier.values() if each.answer != "undecided")]


def _finder(
    verdicts: Sequence[Decision], tolerance: float
) -> Callable[[str, Outline], list[Decision]]:
    """Finds the verdicts of a kind whose boxes touch an outline's box."""
    lows = np.array([np.min(each.outline, 0) for each in verdicts]) - tolerance
    highs = np.array([np.max(each.outline, 0) for each in verdicts]) + tolerance

    def near(kind: str, outline: Outline) -> list[Decision]:
        touching = ((lows <= np.max(outline, 0)) & (highs >= np.min(outline, 0))).all(1)
        return [each for each in compress(verdicts, touching) if each.kind == kind]

    return near


def _source(shape: dict[str, Any], kin: Sequence[Decision], tolerance: float) -> Decision | None:
    outline = shape["outline"]
    for each in kin:
        fits = each.answer == "undecided" or each.trait == shape["trait"]
        if each.answer != "rejected" and fits and _is_same(outline, each.outline, tolerance):
            return each
    rejected = [each for each in kin if each.answer == "rejected"]
    within = share_within(outline, [each.outline for each in rejected], tolerance)
    return rejected[0] if within >= MOSTLY else None


def _is_same(first: Outline, second: Outline, tolerance: float) -> bool:
    return all(
        share_within(a, [b], tolerance) >= SAME for a, b in ((first, second), (second, first))
    )
