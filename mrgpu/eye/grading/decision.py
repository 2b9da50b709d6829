"""Which signs an eye has once its views have checked each other, and which lesions then count."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from mrgpu.core.finding import BELOW_THRESHOLD, Finding
from mrgpu.core.record import Rule
from mrgpu.eye.grading.merging import OUTVOTED, Sighting
from mrgpu.eye.results import Chart, EyeLesion
from mrgpu.signs.fusion import Verdict, fuse


def supported_scores(
    number: int, finding: Finding, support: Mapping[Sighting, float]
) -> dict[str, float]:
    """A photograph's scores, from as much of its evidence as the other views support."""
    scores = dict(finding.scores)
    for sign, score in finding.scores.items():
        own = [
            (x.odds, support[number, i]) for i, x in enumerate(finding.lesions) if x.kind == sign
        ]
        total, supported = sum(odds for odds, _ in own), sum(odds * share for odds, share in own)
        if supported < total:
            # The odds of a sign's score are the sum of its lesions' odds.
            kept = score * supported / total
            scores[sign] = kept / (kept + 1 - score) if kept else 0.0
    return scores


def judge_photograph(finding: Finding, scores: Mapping[str, float], rule: Rule) -> Verdict:
    """A photograph's signs and `mr_score`, from its `supported_scores`."""
    stored = finding.mr_score or 0.0
    if scores == finding.scores:
        return Verdict(stored, finding.signs)
    if rule.fused_threshold is None:
        return fuse(rule, scores)
    # A run of release 0.1.0 keeps its own scale of `mr_score`.
    score = stored * sum(scores.values()) / sum(finding.scores.values())
    signs = [sign for sign in finding.signs if scores[sign] > rule.thresholds[sign]]
    if not signs and score > rule.fused_threshold:
        signs = [sign for sign in finding.signs if scores[sign]]
    return Verdict(score, tuple(signs))


def count_lesions(
    charts: Sequence[Chart], findings: Sequence[Finding], signs: Collection[str]
) -> list[Chart]:
    """The charts, whose `lesions` were all of theirs, with the uncounted ones as `candidates`.

    A sign that the views took away loses its lesions. One that is found counts at least one.
    """

    def odds(lesion: EyeLesion) -> float:
        return max(findings[number].lesions[index].odds for number, index in lesion.sightings)

    standing = [x for chart in charts for x in chart.lesions if x.reason != OUTVOTED]
    lost = {sign for finding in findings for sign in finding.signs}.difference(signs)
    uncounted = set(signs) - {lesion.kind for lesion in standing if lesion.counted}
    strongest = {x.kind: x for x in sorted((x for x in standing if x.kind in uncounted), key=odds)}

    def settled(lesion: EyeLesion) -> EyeLesion:
        if lesion is strongest.get(lesion.kind):
            return replace(lesion, reason="")
        if lesion.counted and lesion.kind in lost:
            return replace(lesion, reason=BELOW_THRESHOLD)
        return lesion

    def split(chart: Chart) -> Chart:
        lesions = list(map(settled, chart.lesions))
        counted = tuple(lesion for lesion in lesions if lesion.counted)
        candidates = tuple(lesion for lesion in lesions if not lesion.counted)
        return replace(chart, lesions=counted, candidates=candidates)

    return list(map(split, charts))
