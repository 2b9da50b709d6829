"""Replacing the files that the ledger's results are written to: all of them, or none."""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from mrgpu.archive.ledger import Ledger
from mrgpu.core.files import digest_of
from mrgpu.errors import MrgpuError

RUNS = "runs.json"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Published:
    """How many `eyes` the tables have, of which signs are found in the `flagged`, and how many
    screened photographs are `gone`."""

    eyes: int
    flagged: int
    gone: int


def check_parquet(ledger: Ledger) -> None:
    if ledger.fact("parquet") and not find_spec("pyarrow"):
        raise MrgpuError(
            f"the Parquet tables of {ledger.out} need PyArrow: install mrgpu's parquet extra"
        )


@contextmanager
def replacing_together(ledger: Ledger) -> Iterator[Callable[[str], Path]]:
    """Gives a path to write for each file name. They replace the files once all are complete."""
    with ExitStack() as tidying:
        parts: dict[Path, Path] = {}

        def scratch(path: Path, suffix: str) -> Path:
            tidying.callback((name := path.with_name(path.name + suffix)).unlink, missing_ok=True)
            return name

        def place(name: str) -> Path:
            parts[ledger.out / name] = part = scratch(ledger.out / name, ".part")
            return part

        yield place
        earlier = {}
        for path, part in parts.items():
            with _naming(path):
                if path.exists():
                    # Windows refuses this while a spreadsheet has the file open.
                    path.open("r+b").close()
                    earlier[path] = scratch(path, ".earlier")
                    shutil.copy2(path, earlier[path])
            ledger.save_output(path.name, digest_of(part))
        ledger.commit()
        for path in earlier.keys() - {ledger.out / RUNS}:
            keep_if_edited(ledger, path)
        with ExitStack() as undoing:
            for path, part in parts.items():
                with _naming(path):
                    part.replace(path)
                undoing.callback(_restore, path, earlier.get(path))
            undoing.pop_all()


@contextmanager
def sparing_edits(ledger: Ledger, path: Path) -> Iterator[None]:
    """For a table that the block may write."""
    keep_if_edited(ledger, path)
    try:
        yield
    finally:
        if path.exists():
            ledger.save_output(path.name, digest_of(path))
            ledger.commit()


def keep_if_edited(ledger: Ledger, path: Path) -> None:
    if path.exists() and (digest := digest_of(path)) not in ledger.outputs(path.name):
        kept = shutil.copy2(path, path.with_stem(f"{path.stem}-edited-{digest[:8]}"))
        _log.warning("%s was edited, and is kept as %s", path, Path(kept).name)


def are_latest(ledger: Ledger, names: Iterable[str]) -> bool:
    with suppress(OSError):
        return all([digest_of(ledger.out / name)] == ledger.outputs(name)[:1] for name in names)
    return False


def _restore(path: Path, earlier: Path | None) -> None:
    if earlier:
        earlier.replace(path)
    else:
        path.unlink()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise MrgpuError(
            f"cannot replace {path}: it is open in another program, such as Excel, or is "
            "read-only. Close it and repeat the command. No table was changed, and no screening "
            "is lost"
        ) from error
