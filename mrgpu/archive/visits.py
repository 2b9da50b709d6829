"""From times to visits, and which of an eye's visits are compared."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import date

from mrgpu.core.identity import hour_of_day, visits_in_order
from mrgpu.errors import MrgpuError
from mrgpu.io.identifiers import tidy

SITTING_MINUTES = 60
"""A patient's photographs are one visit until there is a pause of this length."""

_DAY = 24 * 60
_HOUR, _MINUTE = r"[01]?\d|2[0-3]", r"[0-5]\d"
_CLOCK = re.compile(
    rf"(?<![\d:.])({_HOUR})[:h]({_MINUTE})(?::\d\d(?:[.,]\d+)?)?(?![\d:]) ?(?:([ap])\.? ?m\b\.?)?",
    re.IGNORECASE,
)
# Only after a whole date are these a time: 20240125090102, as in DICOM, and 25.01.2024 09.01.
_NO_COLON = re.compile(
    rf"((?:19|20)\d\d[01]\d[0-3]\d|\d+[./-]\d+[./-]\d+ )({_HOUR})\.?({_MINUTE})"
    r"(?:\.?\d\d(?:\.\d+)?)?"
)


def join_sittings(visits: Collection[str]) -> dict[str, str]:
    """Each of one patient's visits that is part of a sitting, with the name of its first time."""
    moments: dict[str, dict[str, float]] = defaultdict(dict)
    labels: dict[str, str] = {}
    for visit in visits:
        if timed := _split_time(visit):
            label, minute = timed
            labels[visit], day = label, _day_of(label)
            moments["" if day else f"{label} "][visit] = day * _DAY + minute
    names: dict[str, str] = {}
    for minutes in moments.values():
        first_at = {minute: visit for visit, minute in sorted(minutes.items(), reverse=True)}
        starts = _starts(first_at)
        names |= {visit: first_at[starts[minute]] for visit, minute in minutes.items()}
    for label in set(labels.values()) & set(visits):  # A day with no time joins its only sitting.
        if len(sittings := {names[visit] for visit in labels if labels[visit] == label}) == 1:
            names[label] = sittings.pop()
    return names


def name_by_day(times: Sequence[tuple[int | None, float | None]]) -> list[str]:
    """Visits for one patient's pairs of a day's number and the seconds since its midnight.

    The first is "day 0". A second sitting on that day, 12 hours after it, is "day 0.5".
    """
    starts = _starts({d * _DAY + s / 60 for d, s in times if d is not None and s is not None})
    earliest = {int(start // _DAY): start for start in sorted(starts.values(), reverse=True)}
    origin = min((day for day, _ in times if day is not None), default=0)

    def name(day: int | None, seconds: float | None) -> str:
        if day is None:
            return ""
        if seconds is None:
            return f"day {day - origin}"
        start = starts[day * _DAY + seconds / 60]
        day = int(start // _DAY)
        part = min(round((start - earliest[day]) / _DAY, 2), 0.99)
        return f"day {day - origin + part:.8g}"

    return [name(*time) for time in times]


def parse_order(names: Sequence[str]) -> tuple[str, ...]:
    """The user's order of visits, given one by one or as one list with commas."""
    order = tuple(filter(None, map(tidy, names[0].split(",") if len(names) == 1 else names)))
    if len({name.casefold() for name in order}) < len(order):
        raise MrgpuError(f"--visit-order names a visit twice: {', '.join(order)}")
    return order


def known_order(visits: Sequence[str], stated: Sequence[str] = ()) -> list[str]:
    """Those of the visits whose order is known, from their names or as `stated`."""
    rank = {name.casefold(): number for number, name in enumerate(stated)}
    named = sorted((v for v in visits if v.casefold() in rank), key=lambda v: rank[v.casefold()])
    return named if len(named) == len(visits) else visits_in_order(visits) or named


def pair_visits(
    visits: Sequence[str], gradable: Collection[str], stated: Sequence[str] = ()
) -> Iterator[tuple[str, str, bool]]:
    """An earlier visit for each later one, and whether their order is known.

    It is the latest gradable one, so that a failed visit breaks no series. `stated` is the user's
    order of visits, in any letter case.
    """
    order = known_order(visits, stated)
    for count, after in enumerate(order[1:], 1):
        before = next((v for v in reversed(order[:count]) if v in gradable), order[count - 1])
        yield before, after, True
    rest = [*order[-1:], *(visit for visit in visits if visit not in order)]
    for count, after in enumerate(rest[1:]):
        yield rest[count], after, False


def _split_time(visit: str) -> tuple[str, int] | None:
    """A visit's name without its time of day, and that time in minutes."""
    if stamp := _NO_COLON.fullmatch(visit):
        visit = stamp.expand(r"\1 \2:\3")
    if not (clock := _CLOCK.search(visit)):
        return None
    hour = hour_of_day(clock[1], clock[3])
    return tidy(f"{visit[: clock.start()]} {visit[clock.end() :]}"), hour * 60 + int(clock[2])


def _starts(minutes: Collection[float]) -> dict[float, float]:
    """For each time, the time at which its sitting began."""
    starts: dict[float, float] = {}
    last = float("-inf")
    for minute in sorted(minutes):
        starts[minute] = starts[last] if minute - last < SITTING_MINUTES else minute
        last = minute
    return starts


def _day_of(label: str) -> int:
    with suppress(ValueError):
        return date.fromisoformat(label).toordinal()
    return 0
