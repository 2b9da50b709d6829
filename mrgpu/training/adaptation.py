"""Whether training helped: the base model beside the new one, on photographs that neither saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mrgpu.core.record import Rule
from mrgpu.signs.fusion import fuse
from mrgpu.training.thresholds import FALSE_POSITIVE_RATES, Case, adapt_rules

_ALARM_COSTS = {"specific": 2, "sensitive": 1}  # of flagging all healthy eyes; missing all costs 1


@dataclass(frozen=True)
class Tally:
    """Of the `diseased` photographs, how many were `found`, and of the `healthy`, `flagged`."""

    found: int
    diseased: int
    flagged: int
    healthy: int

    def __str__(self) -> str:
        return (
            f"{self.found} of {self.diseased} diseased and {self.flagged} of {self.healthy} healthy"
        )


@dataclass(frozen=True)
class Comparison:
    """Photographs flagged `before` and `after` training, out of fold, by operating point."""

    before: Mapping[str, Tally]
    after: Mapping[str, Tally]

    @property
    def gain(self) -> float:
        """Over 0 if training helped, and under 0 if it did harm."""
        return _cost(self.before) - _cost(self.after)


def compare(
    rules: Mapping[str, Rule], before: Sequence[Case], after: Sequence[Case], fold: Sequence[int]
) -> Comparison:
    """`before` under the `rules`, beside `after` under rules adapted to the other folds."""
    adapted = {
        k: adapt_rules(rules, [case for case, own in zip(after, fold, strict=True) if own != k])
        for k in set(fold)
    }
    return Comparison(
        {p: _tally(before, [rules[p]] * len(before)) for p in FALSE_POSITIVE_RATES},
        {p: _tally(after, [adapted[k][p] for k in fold]) for p in FALSE_POSITIVE_RATES},
    )


def _tally(cases: Sequence[Case], rules: Sequence[Rule]) -> Tally:
    flags: dict[bool | None, list[bool]] = {True: [], False: [], None: []}
    for case, rule in zip(cases, rules, strict=True):
        flags[case.record.diseased].append(bool(fuse(rule, case.scores).signs))
    return Tally(sum(flags[True]), len(flags[True]), sum(flags[False]), len(flags[False]))


def _cost(tallies: Mapping[str, Tally]) -> float:
    return sum(
        _ALARM_COSTS[point] * own.flagged / max(own.healthy, 1) - own.found / max(own.diseased, 1)
        for point, own in tallies.items()
    )
