"""Dividing cases by the value of a column."""

from collections.abc import Sequence

import numpy as np

from mrgpu.evaluation.validation.cases import Case

MOST_GROUPS = 12
_MOST_NUMBERS = 5  # A column with more different numbers is a measurement, and not a code.
UNKNOWN = "(unknown)"


def divide(cases: Sequence[Case], column: str) -> dict[str, list[Case]]:
    """By value, in order. A measurement such as age is cut into thirds of about equal size."""
    texts = sorted({case.groups.get(column, "") for case in cases} - {""})
    numbers = {text: _number(text) for text in texts}
    names = {text: text for text in texts}
    if np.isfinite(list(numbers.values())).all():
        names = {text: text for text in sorted(texts, key=numbers.__getitem__)}
        if len(texts) > _MOST_NUMBERS:
            values = [numbers[text] for case in cases if (text := case.groups.get(column))]
            cuts = np.quantile(values, [1 / 3, 2 / 3], method="lower")
            third = {text: np.searchsorted(cuts, numbers[text]) for text in names}
            for part in set(third.values()):
                own = [text for text in names if third[text] == part]
                names |= dict.fromkeys(own, " to ".join(dict.fromkeys((own[0], own[-1]))))
    groups: dict[str, list[Case]] = {name: [] for name in (*names.values(), UNKNOWN)}
    for case in cases:
        groups[names.get(case.groups.get(column, ""), UNKNOWN)].append(case)
    return {name: own for name, own in groups.items() if own}


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan
