"""An export from start to end: all of its files appear together, and none replaces another."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mrgpu.core.files import is_unchanged
from mrgpu.core.identity import Entry
from mrgpu.errors import MrgpuError
from mrgpu.eye.results import Eye
from mrgpu.io.images import read_photograph
from mrgpu.results.export.formats import WRITERS, Shape
from mrgpu.results.export.outlines import Outlined, outlined

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    """`missing` photographs have changed or gone, so their sizes are unknown."""

    photographs: int
    lesions: int
    missing: int


def export(eyes: Iterable[tuple[Eye, Sequence[Entry]]], kind: str, out: Path) -> Exported:
    """Write the counted lesions of graded eyes to `out`, in one of the formats of `WRITERS`."""
    (index, write), counts = WRITERS[kind], Counter[str]()

    def sized() -> Iterator[tuple[Outlined, Shape]]:
        for each in outlined(eyes):
            if kind == "geojson":  # It states no size.
                yield each, (0, 0)
            elif is_unchanged(each.entry):
                yield each, read_photograph(each.entry.file, enough=1).shape
            else:
                _log.warning("%s has changed or gone, and is left out", each.entry.finding.path)
                counts["missing"] += 1
                continue
            counts.update(photographs=1, lesions=len(each.lesions))

    _refuse_if_taken(out, [index])
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="export-", dir=out) as staging:
        write(Path(staging, index), sized())
        if counts["missing"] and not counts["photographs"]:
            raise MrgpuError("the photographs are not where they were screened: put them back")
        files = list(Path(staging).iterdir())
        _refuse_if_taken(out, (file.name for file in files))
        for file in files:
            file.rename(out / file.name)
    return Exported(counts["photographs"], counts["lesions"], counts["missing"])


def _refuse_if_taken(out: Path, names: Iterable[str]) -> None:
    if taken := next((name for name in names if (out / name).exists()), None):
        raise MrgpuError(f"{out / taken} already exists: choose another --out")
