"""From the findings of an eye's photographs, and their layout, to a graded eye.

Nothing here reads a photograph or needs the model.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mrgpu.core.finding import Finding
from mrgpu.core.identity import Entry
from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.decision import count_lesions, judge_photograph, supported_scores
from mrgpu.eye.grading.merging import merge
from mrgpu.eye.grading.outcome import grade_eye
from mrgpu.eye.results import (
    APART,
    Chart,
    Eye,
    EyeLesion,
    Landmarks,
    Layout,
    Placement,
    Point,
    Unplaced,
)
from mrgpu.eye.shapes import move_lesion, move_outline
from mrgpu.eye.warp import Warp


def assess_eye(entries: Sequence[Entry], layout: Layout | None, rule: Rule) -> Eye:
    """Grade one eye at one visit. `layout` may be None for a single photograph.

    `rule` is the one that decided the findings.
    """
    findings = [entry.finding for entry in entries]
    layout = _of_gradable(layout, findings)
    identity = entries[0].identity
    sides = {finding.laterality for finding in findings if finding.laterality}
    side = identity.eye or (sides.pop() if len(sides) == 1 else "")
    charts = []
    scores: dict[int, dict[str, float]] = {}
    for group in layout.groups:
        fields = tuple(place(number, entries[number], warp) for number, warp in group)
        landmarks = _landmarks(fields, entries, side)
        seen = [lesion for field in fields for lesion in _sightings(field, findings)]
        odds = [lesion.odds for number, _ in group for lesion in findings[number].lesions]
        lesions, support = merge(seen, odds, fields, landmarks.disc_diameter_px)
        charts.append(Chart(fields, landmarks, lesions))
        scores |= {n: supported_scores(n, findings[n], support) for n, _ in group}
    verdicts = [judge_photograph(findings[n], own, rule) for n, own in scores.items()]
    assessed = tuple(sign for sign in SIGNS if any(sign in own for own in scores.values()))
    signs = {sign for verdict in verdicts for sign in verdict.signs}
    eye = Eye(
        identity.patient,
        side,
        identity.visit,
        "ungradable",
        mr_score=max((verdict.score for verdict in verdicts), default=None),
        assessed=assessed,
        scores={sign: max(own.get(sign, 0.0) for own in scores.values()) for sign in assessed},
        unplaced=tuple(_unplaced(findings, layout)),
        side_conflicts=tuple(f.path for f in findings if side and f.laterality not in (None, side)),
        mismatched=tuple(_mismatched(charts, layout)),
    )
    return grade_eye(eye, count_lesions(charts, findings, signs), signs)


def place(number: int, entry: Entry, warp: Warp) -> Placement:
    """A gradable photograph in the frame that `warp` takes it to."""
    finding = entry.finding
    assert finding.disc_diameter_px, "a gradable finding has a unit of size"
    span = float(np.ptp(finding.field_outline, axis=0).max() / finding.disc_diameter_px)
    outline = move_outline(finding.field_outline, warp)
    lit = tuple(move_outline(edge, warp) for edge in finding.lit_outlines)
    return Placement(
        number, finding.path, str(entry.file), outline, warp, span, lit, entry.field_degrees
    )


def _of_gradable(layout: Layout | None, findings: Sequence[Finding]) -> Layout:
    """A grader may have set a photograph aside since the layout was made."""
    gradable = [number for number, finding in enumerate(findings) if finding.status == "ok"]
    if layout is None:
        return Layout(tuple(((number, Warp()),) for number in gradable))
    groups = (tuple(each for each in group if each[0] in gradable) for group in layout.groups)
    reasons = tuple(each for each in layout.reasons if each[0] in gradable)
    return Layout(tuple(filter(None, groups)), reasons)


def _sightings(field: Placement, findings: Sequence[Finding]) -> Iterator[EyeLesion]:
    for index, found in enumerate(findings[field.photograph].lesions):
        measured = (found.x, found.y, found.area_px, found.score, found.trait, found.color)
        sightings = ((field.photograph, index),)
        lesion = EyeLesion(
            found.kind, *measured, found.outline, sightings, holes=found.holes, reason=found.reason
        )
        yield move_lesion(lesion, field.warp)


def _landmarks(fields: Sequence[Placement], entries: Sequence[Entry], side: str) -> Landmarks:
    discs, foveas, diameters, measured = [], [], [], []
    for field in fields:
        finding = entries[field.photograph].finding
        spot = field.warp.center
        if finding.fovea_x is not None and finding.fovea_y is not None:
            foveas.append(_moved((finding.fovea_x, finding.fovea_y), field.warp))
        if finding.disc_x is not None and finding.disc_y is not None:
            spot = finding.disc_x, finding.disc_y
            discs.append(_moved(spot, field.warp))
        growth = 1 if field.warp == Warp() else abs(field.warp.area_scale([spot])[0]) ** 0.5
        diameters.append(float((finding.disc_diameter_px or 0) * growth))
        if finding.disc_x is not None:
            measured.append(diameters[-1])
    diameter = float(np.median(measured or diameters))
    return Landmarks(
        _agreed(discs), _agreed(foveas), diameter, side, entries[fields[0].photograph].inverted
    )


def _moved(point: Point, warp: Warp) -> Point:
    return move_outline((point,), warp)[0]


def _agreed(spots: Sequence[Point]) -> Point | None:
    """The estimate nearest to all the others, so that a stray one has no pull."""
    return min(spots, key=lambda a: sum(np.hypot(*np.subtract(a, spots).T).round(6)), default=None)


def _unplaced(findings: Sequence[Finding], layout: Layout) -> Iterator[Unplaced]:
    placed = {number for group in layout.groups[:1] for number, _ in group}
    reasons = dict(layout.reasons)
    for number, finding in enumerate(findings):
        if number not in placed:
            yield Unplaced(finding.path, reasons.get(number, finding.reason))


def _mismatched(charts: Sequence[Chart], layout: Layout) -> Iterator[str]:
    """Two photographs of one eye that both show the disc, or both the fovea, must overlap."""
    reasons = dict(layout.reasons)
    for number, chart in enumerate(charts):
        own, earlier = chart.landmarks, [each.landmarks for each in charts[:number]]
        if any((own.disc and other.disc) or (own.fovea and other.fovea) for other in earlier):
            yield from (f.path for f in chart.fields if reasons.get(f.photograph) == APART)
