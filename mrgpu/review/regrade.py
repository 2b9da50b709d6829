"""What a review does to an eye."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mrgpu.archive.eyes import grade
from mrgpu.archive.ledger.members import Group
from mrgpu.core.finding import Finding
from mrgpu.core.identity import Entry
from mrgpu.core.record import RunRecord
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.grading.review import revise_eye, standing_entries
from mrgpu.eye.results import Chart, Eye, EyeLesion, Landmarks, Layout
from mrgpu.eye.shapes import drawn_lesion, outline_of, polygon_of
from mrgpu.review.decision import LANDMARKS, Decision, subject_of
from mrgpu.review.outlines import MOSTLY, share_within
from mrgpu.review.review import Review

REJECTED = "rejected by a grader"
NOT_MARKED = "not marked in a grader's own search"
REDRAWN = "outlined again by a grader"
UNGRADABLE = "a grader marked it as ungradable"
STRANGER = "a grader marked it as not this patient's"

_HIDDEN = "it cannot be measured, so enter the grades directly"
_SPECK = 0.1  # A drawing with less of an outline's area, as in a pool of blood, is another lesion.
_BY_AREA = {scale.sign for scale in SCALES.values() if scale.unit == "da"}


def regrade(
    eye: Eye,
    entries: Sequence[Entry],
    review: Review,
    record: RunRecord,
    agreed: Mapping[str, str] | None = None,
) -> Eye:
    """The model's `eye` as the grader left it. `review` must be `fitted_to` the entries.

    A finished review keeps the grades that it recorded, whatever a later model outlines. The
    grades that others `agreed` on stand likewise, except where this grader entered another.
    """
    kept = with_exclusions(entries, review)
    if any(new is not old for new, old in zip(kept, entries, strict=True)):
        eye = _assess_again(eye, kept, record)
    if sides := [each.answer for each in review.on("side")]:
        others = (e.finding.path for e in kept if e.finding.laterality not in (None, sides[-1]))
        eye = replace(eye, eye=sides[-1], side_conflicts=tuple(others))
    if review.is_blind:
        eye = replace(eye, signs=(), mr_score=None)
    charts = [_revise(chart, entries, review) for chart in eye.charts]
    counted = (lesion for chart in charts for lesion in chart.lesions)
    confirmed = {each.kind for each in counted if verdict(each, entries, review) == "accepted"}
    entered = [(each.name, each.answer) for each in review.on("grade")]
    uses = {entry.finding.reason for entry in kept if entry.digest}
    if uses <= {UNGRADABLE, STRANGER}:
        agreed = None  # They graded photographs that this grader has set aside.
    if uses == {STRANGER}:
        entered = []
    graded = revise_eye(eye, charts, standing_entries(entered), confirmed=confirmed)
    recorded = (review.finished.grades if review.finished else None) or agreed or {}
    now = summary(graded)
    restored = [
        (name, category)
        for name, category in recorded.items()
        if name in SCALES and category in SCALES[name].categories and category != now.get(name)
    ]
    if not restored:
        return graded
    return revise_eye(eye, charts, standing_entries(restored + entered), confirmed=confirmed)


def summary(eye: Eye) -> dict[str, str]:
    """All that graders can disagree on: the result, the side, and each grade's category."""
    grades = {name: each.category for name, each in eye.grades.items()}
    return {"result": eye.result, "side": eye.eye, **grades}


def without_findings(
    eye: Eye, entries: Sequence[Entry], record: RunRecord
) -> tuple[Eye, tuple[Entry, ...]]:
    """For a blind grader: only the fields, their layout and the landmarks are left."""

    def blank(finding: Finding) -> Finding:
        if finding.status != "ok":
            return replace(finding, reason=_HIDDEN) if finding.status == "ungradable" else finding
        scores = dict.fromkeys(finding.scores, 0.0)
        return replace(finding, result="no_signs", signs=(), mr_score=0, scores=scores, lesions=())

    blanked = tuple(replace(entry, finding=blank(entry.finding)) for entry in entries)
    return _assess_again(eye, blanked, record), blanked


def with_exclusions(entries: Sequence[Entry], review: Review) -> list[Entry]:
    """The photographs that the grader set aside become ungradable."""
    reasons = {each.photograph: UNGRADABLE for each in review.on("ungradable")}
    reasons |= {each.photograph: STRANGER for each in review.on("stranger")}
    return [
        replace(entry, finding=Finding(entry.finding.path, "ungradable", reasons[entry.digest]))
        if entry.digest in reasons
        else entry
        for entry in entries
    ]


def verdict(lesion: EyeLesion, entries: Sequence[Entry], review: Review) -> str:
    """Empty if the grader said nothing. The grader's own lesions have no sightings."""
    answers = {
        review.answer(entries[number].digest, subject_of(entries[number].finding.lesions[index]))
        for number, index in lesion.sightings
    } or {"accepted"}
    return next((each for each in ("accepted", "rejected", "undecided") if each in answers), "")


def lesions_left(eye: Eye, entries: Sequence[Entry], review: Review) -> int:
    """How many of the counted lesions the grader has not accepted."""
    lesions = (lesion for chart in eye.charts for lesion in chart.lesions)
    return sum(verdict(lesion, entries, review) != "accepted" for lesion in lesions)


def own_outlines(entry: Entry, review: Review) -> Iterator[Decision]:
    """Those that the grader drew, and those decided under a model that outlined differently."""
    found = {subject_of(lesion) for lesion in entry.finding.lesions}
    for topic in ("lesion", "drawn"):
        yield from (each for each in review.on(topic, entry.digest) if each.subject not in found)


def own_lesions(
    chart: Chart, entries: Sequence[Entry], review: Review
) -> Iterator[tuple[Decision, EyeLesion]]:
    """The accepted `own_outlines` that enclose something, and their lesions, in a chart's frame."""
    # Copies of one file share their decisions, which must count once.
    for field in {entries[f.photograph].digest: f for f in reversed(chart.fields)}.values():
        for decision in own_outlines(entries[field.photograph], review):
            moved = decision.in_frame(field.warp)
            if moved.answer == "accepted" and (lesion := _filled(moved)):
                yield moved, lesion


def _filled(decision: Decision) -> EyeLesion | None:
    if not (lesion := drawn_lesion(decision.kind, decision.trait, decision.outline)):
        return None
    spared = sum(hole.area_px for edge in decision.holes if (hole := drawn_lesion("", "", edge)))
    return replace(lesion, holes=decision.holes, area_px=max(lesion.area_px - spared, 1))


def _assess_again(eye: Eye, entries: Sequence[Entry], record: RunRecord) -> Eye:
    group = Group(entries[0].eye_key(), tuple(entries))
    groups = tuple(tuple((f.photograph, f.warp) for f in chart.fields) for chart in eye.charts)
    why = {each.path: each.reason for each in eye.unplaced}
    apart = (field for chart in eye.charts[1:] for field in chart.fields)
    reasons = tuple((field.photograph, why.get(field.path, "")) for field in apart)
    return grade(group, Layout(groups, reasons), record)


def _revise(chart: Chart, entries: Sequence[Entry], review: Review) -> Chart:
    own: list[EyeLesion] = []
    for _, lesion in sorted(own_lesions(chart, entries, review), key=lambda p: -p[1].area_px):
        own.append(replace(lesion, reason=REDRAWN) if _is_among(lesion, own) else lesion)
    lesions = []
    for lesion in (*chart.lesions, *chart.candidates):
        reason = _reason(lesion, entries, review)
        lesions.append(replace(lesion, reason=reason or REDRAWN * _is_among(lesion, own)))
    lesions += own
    return replace(
        chart,
        landmarks=_landmarks(chart, entries, review),
        lesions=tuple(lesion for lesion in lesions if lesion.counted),
        candidates=tuple(lesion for lesion in lesions if not lesion.counted),
    )


def _reason(lesion: EyeLesion, entries: Sequence[Entry], review: Review) -> str:
    """Why one of the model's lesions does not count.

    To tick a search or to finish marks each counted lesion as at least "undecided". So one with no
    answer was not there at that time, and has come with another model or setting.
    """
    answer = verdict(lesion, entries, review)
    if answer in ("accepted", "rejected"):
        return REJECTED if answer == "rejected" else ""
    digests = (entries[number].digest for number, _ in lesion.sightings)
    searched = review.finished or any(review.answer(d, f"complete {lesion.kind}") for d in digests)
    return lesion.reason or (NOT_MARKED if review.is_blind or (searched and not answer) else "")


def _is_among(lesion: EyeLesion, others: Sequence[EyeLesion]) -> bool:
    """Whether counting it would count one of the others twice. Areas are measured as a union."""
    if lesion.kind in _BY_AREA:
        return False
    outline = outline_of(polygon_of(lesion))
    return any(
        share_within(outline, [o.outline]) >= MOSTLY
        or (o.area_px > _SPECK * lesion.area_px and share_within(o.outline, [outline]) >= MOSTLY)
        for o in others
        if o.kind == lesion.kind and o.counted
    )


def _landmarks(chart: Chart, entries: Sequence[Entry], review: Review) -> Landmarks:
    warps = {entries[field.photograph].digest: field.warp for field in chart.fields}
    placed = {
        each.subject: each.in_frame(warps[each.photograph]).outline
        for each in review.said.values()
        if each.subject in LANDMARKS and each.photograph in warps
    }
    known = chart.landmarks
    disc, fovea = (placed[n][0] if n in placed else getattr(known, n) for n in ("disc", "fovea"))
    diameter = math.dist(*placed["diameter"][:2]) if "diameter" in placed else 0
    return replace(
        known, disc=disc, fovea=fovea, disc_diameter_px=diameter or known.disc_diameter_px
    )
