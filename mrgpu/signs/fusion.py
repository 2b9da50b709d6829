"""The one decision: from the signs' scores to a result, and to the lesions that are counted.

Photographs and eyes are decided by the same formula. It needs no model and no pixels, so a
finished run can be decided again under another rule.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mrgpu.core.finding import BELOW_THRESHOLD, FAINT, Finding, Lesion
from mrgpu.core.record import Rule

_TINY = 1e-9


@dataclass(frozen=True)
class Verdict:
    """`score` is `mr_score`: 0 with no evidence, and over 0.5 exactly when there are `signs`."""

    score: float
    signs: tuple[str, ...]


def odds_of(score: float) -> float:
    """The odds behind a score from 0 to 1."""
    return score / max(1 - score, _TINY)


def fuse(rule: Rule, scores: Mapping[str, float]) -> Verdict:
    """Any one sign over its own threshold is enough, and so is a weighted sum over 1.

    Each piece of evidence is measured in units of its threshold, and the strongest sets the score.
    """
    ratios = {
        sign: odds_of(score) / max(odds_of(rule.thresholds[sign]), _TINY)
        for sign, score in scores.items()
    }
    together = sum(rule.weights.get(sign, 0) * score for sign, score in scores.items())
    strongest = max(ratios.values(), default=0)
    signs = [sign for sign in ratios if ratios[sign] > 1]
    if not signs and together > 1:
        # Faint signs added up. Name those that came at least half as close as the closest.
        signs = [sign for sign in ratios if ratios[sign] >= strongest / 2]
    ratio = max(strongest, together)
    return Verdict(ratio / (ratio + 1), tuple(signs))


def decide(finding: Finding, rule: Rule) -> Finding:
    """`finding` with its result, signs, `mr_score` and counted lesions set from its scores."""
    if finding.status != "ok":
        return finding
    verdict = fuse(rule, finding.scores)
    return replace(
        finding,
        result="signs_found" if verdict.signs else "no_signs",
        signs=verdict.signs,
        mr_score=verdict.score,
        lesions=tuple(_with_reasons(finding.lesions, verdict.signs)),
    )


def _with_reasons(lesions: Sequence[Lesion], signs: Sequence[str]) -> Iterator[Lesion]:
    """A sign that is found counts its clear lesions, and its strongest one even if it is faint."""
    strongest = {lesion.kind: lesion for lesion in sorted(lesions, key=lambda each: each.odds)}
    for lesion in lesions:
        if lesion.kind not in signs:
            reason = BELOW_THRESHOLD
        else:
            reason = FAINT if lesion.faint and lesion is not strongest[lesion.kind] else ""
        yield replace(lesion, reason=reason)
