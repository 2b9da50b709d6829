"""What a run says about itself, so that its results can be traced and repeated."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class RunRecord:
    """`started` is an ISO time in UTC. `versions` has mrgpu, Python and the main libraries.

    `trained_on` has the model's sentence for each sign, and `credit` names its data.
    `thresholds` are the model's for these `settings`. `device` names what did the screening, as
    in "cpu" or "cuda:0, cuda:1".
    """

    started: str
    versions: Mapping[str, str]
    model_sha256: str
    trained_on: Mapping[str, str]
    credit: tuple[str, ...]
    settings: Mapping[str, str | float | None]
    device: str
    thresholds: Mapping[str, float]
