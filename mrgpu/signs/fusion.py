"""From the signs' scores to one result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from mrgpu.model.parts import Model

SIGNS = ("hemorrhage", "whitening", "discoloration")


@dataclass(frozen=True)
class Verdict:
    """`score` ranks photographs and is no probability. `signs` is empty when none was found."""

    score: float
    signs: tuple[str, ...]


def fused_score(model: Model, method: str, scores: Mapping[str, float]) -> float:
    """PLS over the signs that `method` assesses."""
    fusion = model.linear[f"fusion/{method}"]
    ordered = [scores[sign] for sign in SIGNS if sign in scores]
    # Clipping to the range from 0 to 1 would tie all the severe cases.
    return 0.5 + 0.5 * math.tanh(2 * (float(fusion.weights @ ordered) + fusion.bias) - 1)


def fuse(model: Model, method: str, operating_point: str, scores: Mapping[str, float]) -> Verdict:
    """Any one sign over its own threshold is enough, and so is the fused score over its own."""
    thresholds = model.thresholds[method][operating_point]
    score = fused_score(model, method, scores)
    signs = [sign for sign in scores if scores[sign] > thresholds[sign]]
    if not signs and score > thresholds["mr"]:
        # Faint signs added up. Name those that came at least half as close as the closest.
        closeness = {sign: scores[sign] / thresholds[sign] for sign in scores if scores[sign] > 0}
        signs = [sign for sign in closeness if closeness[sign] >= max(closeness.values()) / 2]
    return Verdict(score, tuple(signs))
