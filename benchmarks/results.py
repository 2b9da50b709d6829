"""A run's figures: as JSON, as a table, and against those of an earlier run."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cattrs

TOLERANCE = 1.2
"""A figure this many times the saved one is a regression. Less is within a machine's noise."""

_COLUMNS = ("Work", "mrgpu", "Library", "Speed-up", "Over floor", "Conditions")


@dataclass(frozen=True)
class Result:
    """Less is better. `library` and `floor` are in the same `unit` as `value`."""

    name: str
    value: float
    conditions: str = ""
    library: float | None = None
    floor: float | None = None
    unit: str = "s"
    plotted: bool = False


@dataclass(frozen=True)
class Run:
    command: str
    hardware: str
    versions: dict[str, str]
    sections: dict[str, list[Result]] = field(default_factory=dict)


def save_run(run: Run, path: Path) -> None:
    path.write_text(json.dumps(cattrs.unstructure(run), indent=1) + "\n", encoding="utf-8")


def load_run(path: Path) -> Run:
    return cattrs.structure(json.loads(path.read_text(encoding="utf-8")), Run)


def markdown(run: Run) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    heading = f"`{run.command}`\n\n{run.hardware}. {versions}.\n"
    return "\n".join([heading, *(table(*section) for section in run.sections.items())])


def table(title: str, results: list[Result]) -> str:
    """Columns that no result fills are left out."""
    rows = [_cells(result) for result in results]
    used = [c for c in range(len(_COLUMNS)) if any(row[c] for row in rows)]
    lines = [_COLUMNS, ("---",) * len(_COLUMNS), *rows]
    body = "".join(f"| {' | '.join(line[c] for c in used)} |\n" for line in lines)
    return f"### {title.capitalize()}\n\n{body}"


def regressions(run: Run, saved: Run) -> Iterator[str]:
    """A line for each figure of both runs that has grown by more than `TOLERANCE`."""
    for section, results in run.sections.items():
        before = {result.name: result.value for result in saved.sections.get(section, [])}
        for result in results:
            if (old := before.get(result.name)) and result.value > TOLERANCE * old:
                now, was = _amount(result.value, result.unit), _amount(old, result.unit)
                yield f"{section}: {result.name}: {now}, was {was}"


def _cells(result: Result) -> tuple[str, ...]:
    return (
        result.name,
        _amount(result.value, result.unit),
        _amount(result.library, result.unit) if result.library else "",
        f"{result.library / result.value:.1f}x" if result.library else "",
        f"{result.value / result.floor:.1f}x" if result.floor else "",
        result.conditions,
    )


def _amount(value: float, unit: str) -> str:
    return f"{1000 * value:.3g} ms" if unit == "s" and value < 0.9995 else f"{value:.3g} {unit}"
