"""Whose eye a photograph shows, and when."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from mrgpu.core.finding import Finding

EYE_WORDS = {
    **dict.fromkeys(("l", "le", "left", "left eye", "lt", "os"), "left"),
    **dict.fromkeys(("r", "re", "right", "right eye", "rt", "od"), "right"),
}
_Side = Literal["left", "right"] | None
OTHER_SIDE: dict[_Side, _Side] = {"left": "right", "right": "left", None: None}
UNKNOWN_WORDS = ("", "-", "?", "unknown")
_EYES = {**EYE_WORDS, **dict.fromkeys(UNKNOWN_WORDS, "")}
# A hyphen after a word, as in "visit-1", is no minus sign.
_NUMBER = re.compile(r"((?:(?<!\S)-)?\d+(?:\.\d+)?)")
# Six digits or more are a date, whose size is its order only if the year leads.
_SCRAMBLED_DATE = re.compile(r"(?!(19|20)\d\d[01]\d[0-3]\d)\d{6}")
# A zone is left aside: the clock is the clinic's own.
_TIME = re.compile(
    r"(?:,?\s+|(?<=\d{4}):|T)(\d\d?):(\d\d)(?::\d\d(?:[.,]\d+)?)?\s*([ap]m)?"
    r"\s*(?:Z|UTC|GMT|[+-]\d\d:?(?:\d\d)?)?$",
    re.IGNORECASE,
)
# As cameras name files and folders, where a colon is not allowed: 20240125_100130.
_STAMP = re.compile(
    r"((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[ T_-]([01]\d|2[0-3])[-_.h]?([0-5]\d)(?:[-_.]?\d\d)?"
)
_YEARS = ("%Y", "%y")
_PLAIN_FORMS = (
    "%Y %m %d",
    *(f"{day} {year}" for day in ("%d %b", "%d %B", "%b %d", "%B %d") for year in _YEARS),
)
_ORDERS = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
    "year first": ("%y %m %d",),
}


@dataclass(frozen=True)
class Identity:
    """`eye` is "left" or "right". What is unknown is empty."""

    patient: str = ""
    eye: str = ""
    visit: str = ""
    camera: str = ""


@dataclass(frozen=True)
class Entry:
    """A screened photograph. `file` opens it from any folder; `finding.path` is its shown name.

    `digest` is the file's SHA-256 in hex, where it was read. `pictures` is the folder that
    `--maps` wrote for it, relative to the results. `field_degrees` is the field of view that the
    user stated for it. An `inverted` picture is turned by 180 degrees, as through an indirect lens,
    and `finding.laterality` allows for that. `kept` has the manifest's cells that the user asked
    for. `note` warns that it may not be this patient's. `copy_of` is the path of another of its
    eye's photographs that holds the same picture.
    """

    file: Path
    identity: Identity
    finding: Finding
    digest: str = ""
    pictures: str = ""
    field_degrees: float | None = None
    inverted: bool = False
    kept: Mapping[str, str] = field(default_factory=dict, hash=False)
    note: str = ""
    copy_of: str = ""

    def eye_key(self) -> str:
        return eye_key(self.identity, self.finding.path)


def eye_key(who: Identity, path: str) -> str:
    """Hex digits that one eye's photographs at one visit share, the same from run to run."""
    known = (who.patient, who.eye, who.visit) if who.patient and who.eye else path
    return hashlib.sha256(ascii(known).encode()).hexdigest()[:16]


def parse_eye(text: str) -> str:
    """One of "left", "right" and "", from the usual ways to write them."""
    try:
        return _EYES[" ".join(text.casefold().replace(".", "").replace("_", " ").split())]
    except KeyError:
        raise ValueError(f"the eye {text!r} is neither left (L, OS) nor right (R, OD)") from None


def parse_visit(text: str, orders: Mapping[str, Collection[str]] | None = None) -> str:
    """A date in ISO form, so that visits sort by time. Any other text stays as it is.

    `orders` are the `date_orders` of the visits that it was written among.
    """
    possible = (orders or {}).get(_pattern(text)) or _ORDERS
    dates = sorted({_as_date(text, order) for order in possible} - {""})
    if len(dates) > 1:
        raise ValueError(
            f"the visit {text!r} is an ambiguous date, {' or '.join(dates)}: "
            "write dates as YYYY-MM-DD"
        )
    return dates[0] if dates else text


def date_orders(visits: Iterable[str]) -> dict[str, set[str]]:
    """For each way of writing dates, the orders that fit them all: 25/01/2024 rules out month
    first for 01/02/2024, and says nothing of 24-01-02."""
    orders: dict[str, set[str]] = {}
    for text in set(visits):
        if fitting := {order for order in _ORDERS if _as_date(text, order)}:
            orders.setdefault(_pattern(text), fitting).intersection_update(fitting)
    return orders


def visits_in_order(visits: Collection[str]) -> list[str] | None:
    """By time, if all are ISO dates or differ in one number alone, as "day 2" and "day 10" do."""
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:\d\d)?", visit) for visit in visits):
        return sorted(visits)
    parts = {visit: _NUMBER.split(visit.casefold()) for visit in visits}
    wordings = {tuple(map(str.strip, split[::2])) for split in parts.values()}
    if len(wordings) > 1 or len(wordings.pop()) != 2:
        return None
    if any(_SCRAMBLED_DATE.match(number) for _, number, _ in parts.values()):
        return None
    numbered = {float(split[1]): visit for visit, split in parts.items()}
    return [numbered[n] for n in sorted(numbered)] if len(numbered) == len(visits) else None


def _pattern(text: str) -> str:
    return re.sub(r"\d\d?", "9", _TIME.sub("", text))


def hour_of_day(hour: str, half: str | None) -> int:
    """On the 24-hour clock. `half` begins with "a" or "p" if the time has 12 hours."""
    return int(hour) % 12 + 12 * half.lower().startswith("p") if half else int(hour)


def _as_date(text: str, order: str) -> str:
    if stamp := _STAMP.fullmatch(text):
        text = stamp.expand(r"\1-\2-\3 \4:\5")
    if not (day := _as_day(_TIME.sub("", text), order)):
        return ""
    clock = ""
    if time := _TIME.search(text):
        clock = f" {hour_of_day(time[1], time[3]):02}:{time[2]}".replace(" 00:00", "")
    return day + clock


@lru_cache(maxsize=16384)  # Trying every form takes a millisecond, and a study has few days.
def _as_day(text: str, order: str) -> str:
    words = re.findall(r"\d+|[^\d\s,./-]+", text)  # Stata and SAS write 25jan2024.
    for form in (*_PLAIN_FORMS, *_ORDERS[order]) if len(words) == 3 else ():
        with suppress(ValueError):
            return datetime.strptime(" ".join(words), form).date().isoformat()
    return ""
