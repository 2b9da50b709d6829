"""From the findings of an eye's photographs, and their layout, to a graded eye.

Nothing here reads a photograph or needs the model.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mrgpu.core.finding import Finding
from mrgpu.core.identity import Entry
from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import grade_eye
from mrgpu.eye.grading.merging import Sighting, merge
from mrgpu.eye.results import Chart, Eye, EyeLesion, Landmarks, Layout, Placement, Point, Unplaced
from mrgpu.eye.shapes import move_lesion, move_outline
from mrgpu.eye.warp import Warp
from mrgpu.signs.fusion import fuse


def assess_eye(
    entries: Sequence[Entry],
    layout: Layout | None,
    rule: Rule,
) -> Eye:
    """Grade one eye at one visit. `layout` may be None for a single photograph.

    `rule` is the one that decided the findings.
    """
    findings = [entry.finding for entry in entries]
    if layout is None:
        layout = Layout(tuple(((n, Warp()),) for n, f in enumerate(findings) if f.status == "ok"))
    identity = entries[0].identity
    sides = {finding.laterality for finding in findings if finding.laterality}
    side = identity.eye or (sides.pop() if len(sides) == 1 else "")
    charts, verdicts = [], []
    for group in layout.groups:
        fields = tuple(place(number, entries[number], warp) for number, warp in group)
        landmarks = _landmarks(fields, findings, side)
        seen = [lesion for field in fields for lesion in _sightings(field, findings)]
        odds = [lesion.odds for number, _ in group for lesion in findings[number].lesions]
        merged = merge(seen, odds, fields, landmarks.disc_diameter_px)
        charts.append(Chart(fields, landmarks, merged.lesions, merged.outvoted))
        verdicts += [_judge(n, findings[n], merged.support, rule) for n, _ in group]
    signs = {sign for found, _ in verdicts for sign in found}
    eye = Eye(
        identity.patient,
        side,
        identity.visit,
        "ungradable",
        mr_score=max((score for _, score in verdicts), default=None),
        assessed=tuple(
            sign for sign in SIGNS if any(sign in finding.scores for finding in findings)
        ),
        unplaced=tuple(_unplaced(findings, layout)),
        side_conflicts=tuple(f.path for f in findings if side and f.laterality not in (None, side)),
    )
    return grade_eye(eye, charts, (sign for sign in SIGNS if sign in signs))


def place(number: int, entry: Entry, warp: Warp) -> Placement:
    finding = entry.finding
    assert finding.disc_diameter_px, "a gradable finding has a unit of size"
    span = float(np.ptp(finding.field_outline, axis=0).max() / finding.disc_diameter_px)
    outline = move_outline(finding.field_outline, warp)
    lit = tuple(move_outline(edge, warp) for edge in finding.lit_outlines)
    return Placement(number, finding.path, str(entry.file), outline, warp, span, lit)


def _sightings(field: Placement, findings: Sequence[Finding]) -> Iterator[EyeLesion]:
    for index, found in enumerate(findings[field.photograph].lesions):
        measured = (found.x, found.y, found.area_px, found.score, found.trait, found.color)
        lesion = EyeLesion(found.kind, *measured, found.outline, ((field.photograph, index),))
        yield move_lesion(lesion, field.warp)


def _landmarks(fields: Sequence[Placement], findings: Sequence[Finding], side: str) -> Landmarks:
    discs, foveas, diameters, measured = [], [], [], []
    for field in fields:
        finding = findings[field.photograph]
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
    return Landmarks(
        _agreed(discs),
        _agreed(foveas),
        float(np.median(measured or diameters)),
        side,
    )


def _moved(point: Point, warp: Warp) -> Point:
    return move_outline((point,), warp)[0]


def _agreed(spots: Sequence[Point]) -> Point | None:
    """The estimate nearest to all the others, so that a stray one has no pull."""
    return min(spots, key=lambda a: sum(np.hypot(*np.subtract(a, spots).T).round(6)), default=None)


def _judge(
    number: int,
    finding: Finding,
    support: Mapping[Sighting, float],
    rule: Rule,
) -> tuple[list[str], float]:
    """A photograph's signs and score, from as much of its evidence as the other views bear out.

    Every view of a place thus rests on the same evidence, and one more is no further chance of a
    false alarm.
    """
    before = dict(finding.scores)
    after = dict(before)
    for sign, score in before.items():
        own = [(i, each) for i, each in enumerate(finding.lesions) if each.kind == sign]
        if any(support[number, i] < 1 for i, _ in own):
            weights = [each.odds for _, each in own]
            kept = float(np.average([support[number, i] for i, _ in own], weights=weights))
            # The odds of a sign's score are the sum of its lesions'.
            after[sign] = score * kept / (score * kept + 1 - score) if kept else 0.0
    if after == before:
        return list(finding.signs), finding.mr_score or 0.0
    verdict = fuse(rule, after)
    return list(verdict.signs), verdict.score


def _unplaced(findings: Sequence[Finding], layout: Layout) -> Iterator[Unplaced]:
    placed = {number for group in layout.groups[:1] for number, _ in group}
    reasons = dict(layout.reasons)
    for number, finding in enumerate(findings):
        if number not in placed:
            yield Unplaced(finding.path, reasons.get(number, finding.reason))
