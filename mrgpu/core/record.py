"""What a run says about itself, so that its results can be traced and repeated."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Rule:
    """When signs are found: a score passes its own entry in `thresholds`, or the sum of the scores
    times their `weights` passes 1.

    A run of release 0.1.0 has no weights, and a `fused_threshold` on its own scale of `mr_score`.
    """

    thresholds: Mapping[str, float]
    weights: Mapping[str, float] = field(default_factory=dict)
    fused_threshold: float | None = None


@dataclass(frozen=True)
class RunRecord:
    """`started` is an ISO time in UTC. `versions` has mrgpu, Python and the main libraries.

    `trained_on` has the model's sentence for each sign, and `credit` names its data.
    `thresholds` and `weights` are the `rule` that decided, and `thresholds["mr"]` is the
    `mr_score` above which signs are found. `rules` are the model's, by operating point, and
    `own_thresholds` are the user's. `inverted` and `visit_order` are as the user last stated them.
    `device` names what did the screening, as in "cpu" or "cuda:0, cuda:1".
    """

    started: str
    versions: Mapping[str, str]
    model_sha256: str
    trained_on: Mapping[str, str]
    credit: tuple[str, ...]
    settings: Mapping[str, str | float | None]
    device: str
    thresholds: Mapping[str, float]
    weights: Mapping[str, float] = field(default_factory=dict)
    rules: Mapping[str, Rule] = field(default_factory=dict)
    own_thresholds: Mapping[str, float] = field(default_factory=dict)
    inverted: bool = False
    visit_order: tuple[str, ...] = ()

    @property
    def rule(self) -> Rule:
        thresholds = dict(self.thresholds)
        fused = thresholds.pop("mr", 0.5)
        return Rule(thresholds, self.weights, None if fused == 0.5 else fused)
