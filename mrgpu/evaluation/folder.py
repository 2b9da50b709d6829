"""The folder of an evaluation."""

from collections.abc import Iterable
from pathlib import Path

from mrgpu.errors import MrgpuError

METRICS = "metrics.json"


def refuse_if_taken(out: Path, names: Iterable[str]) -> None:
    if taken := [name for name in names if (out / name).exists()]:
        raise MrgpuError(f"{out} already holds {taken[0]}: choose another folder, or empty it")
