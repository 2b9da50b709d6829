"""Files of decisions, as a page exports them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cattrs

from mrgpu.errors import MrgpuError
from mrgpu.eye.warp import Warp
from mrgpu.review import format1
from mrgpu.review.decision import CONVERTER, Decision

FORMAT = "mrgpu decisions 2"
MAX_BYTES = 50_000_000
MALFORMED = (
    *(cattrs.BaseValidationError, ArithmeticError, AttributeError, LookupError),
    *(RecursionError, TypeError, ValueError),
)
"""What `parse_decisions` raises for JSON of another shape."""


@dataclass(frozen=True)
class Exported:
    """A file holds `decisions`, or if 0.1.0 made it, `old` reviews."""

    decisions: tuple[Decision, ...] = ()
    old: tuple[format1.OldReview, ...] = ()


def read_exported(file: Path) -> Exported:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 10**6} MB")
        content = json.loads(file.read_bytes())
        if content["format"] == FORMAT:
            return Exported(parse_decisions(content["decisions"]))
        if content["format"] != format1.FORMAT:
            raise ValueError(f"its format is {content['format']!r}, not {FORMAT!r}")
        old = CONVERTER.structure(content["reviews"], list[format1.OldReview])
        for review in old:
            review.check()
    except OSError as error:
        raise MrgpuError(f"cannot open the decisions {file}: {error.strerror}") from error
    except MALFORMED as error:
        raise MrgpuError(
            f"{file} is damaged, or was not exported from an mrgpu report ({error})"
        ) from error
    return Exported(old=tuple(old))


def parse_decisions(content: Any) -> tuple[Decision, ...]:
    """Decisions from a page's JSON, checked, and in their photographs' own pixels."""
    decisions = CONVERTER.structure(content, list[Decision])
    for decision in decisions:
        decision.check()
    return tuple(decision.in_frame(Warp()) for decision in decisions)
