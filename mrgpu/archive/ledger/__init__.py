"""The ledger: one SQLite file that holds every result, and from which all outputs are written.

All of its SQL is in this package.
"""

import json
import os
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mrgpu.archive.ledger import schema
from mrgpu.archive.ledger.access import explained, locked
from mrgpu.archive.ledger.grouping import regroup
from mrgpu.archive.ledger.members import Members
from mrgpu.archive.ledger.packing import converter, unpack
from mrgpu.archive.moves import Moves
from mrgpu.core.identity import Entry
from mrgpu.core.record import RunRecord
from mrgpu.errors import LedgerError

LEDGER = "ledger.sqlite"

_COMMIT_SECONDS = 1.0  # the most work that a power cut can cost
_BUSY_SECONDS = 15.0  # the longest wait for another connection
_SPILL_PAGES = 8000  # Readers are shut out from when a write exceeds this until it is committed.
_SAMPLES = 16  # photographs that show where a project's folders went


class Ledger:
    """The results in the folder `out`. Readers stream, so memory does not grow with the archive."""

    def __init__(self, out: Path, database: sqlite3.Connection) -> None:
        self.out = out
        self.database = database
        self.members = Members(self)
        self._committed = time.monotonic()
        self._reading = threading.Lock()

    def query(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        """All rows at once: an open cursor would keep another process from writing."""
        with self._reading:
            return self.database.execute(statement, values).fetchall()

    @property
    def runs(self) -> list[RunRecord]:
        rows = self.query("SELECT record FROM runs ORDER BY id")
        return [converter.structure(json.loads(text), RunRecord) for (text,) in rows]

    @property
    def record(self) -> RunRecord:
        """The last run that screened anything, with the devices of all, and the latest rule."""
        runs = self.runs
        devices = sorted({name for run in runs for name in run.device.split(", ") if name})
        last = next((run for run in reversed(runs) if run.device), runs[-1])
        device = ", ".join(devices)
        return replace(runs[-1], started=last.started, versions=last.versions, device=device)

    def save_run(self, record: RunRecord, number: int | None = None) -> int:
        """Add a run, or replace the one with this `number`."""
        values = [number, json.dumps(asdict(record))]
        return self.database.execute("REPLACE INTO runs VALUES (?, ?)", values).lastrowid or 0

    @property
    def has_findings(self) -> bool:
        return bool(self.query("SELECT 1 FROM findings LIMIT 1"))

    @property
    def is_from_format_1(self) -> bool:
        """Whether release 0.1.0 made the findings."""
        return bool(self.fact(schema.FROM_FORMAT_1))

    @property
    def is_finished(self) -> bool:
        return self.fact("finished") == "yes"

    @property
    def generation(self) -> int:
        """Grows whenever the eyes, or what was found in them, may have changed."""
        return int(self.fact("generation") or 0)

    @property
    def kept_columns(self) -> tuple[str, ...]:
        return self.names("kept columns")

    def counts(self) -> Counter[str]:
        """Photographs by status. Those not yet screened are "pending"."""
        query = "SELECT coalesce(status, 'pending'), count(*) FROM photographs GROUP BY status"
        return Counter(dict(self.query(query)))

    def entries(self) -> Iterator[Entry]:
        """Every screened photograph, by path."""
        return self.members.by_path()

    def finish(self) -> None:
        """Show readers what has been screened, grouped into eyes."""
        regroup(self)
        self.set_fact("finished", "" if self.counts()["pending"] else "yes")

    def fact(self, name: str) -> str | None:
        rows = self.query("SELECT value FROM facts WHERE name = ?", [name])
        return str(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: str) -> None:
        self.database.execute("REPLACE INTO facts VALUES (?, ?)", [name, value])

    def names(self, fact: str) -> tuple[str, ...]:
        return tuple(json.loads(self.fact(fact) or "[]"))

    def set_names(self, fact: str, names: Sequence[str]) -> None:
        self.set_fact(fact, json.dumps(names))

    def has_derived(self, key: str) -> bool:
        return bool(self.query("SELECT 1 FROM derived WHERE key = ?", [key]))

    def derived[Value](self, key: str, kind: type[Value]) -> Value | None:
        rows = self.query("SELECT value FROM derived WHERE key = ?", [key])
        return unpack(rows[0][0], kind) if rows else None

    def save_derived(self, key: str, packed: bytes) -> None:
        self.database.execute("REPLACE INTO derived VALUES (?, ?)", [key, packed])
        self.commit_now_and_then()

    def outputs(self, name: str) -> list[str]:
        """The digests of all that was ever written under this name, the latest first."""
        query = "SELECT digest FROM outputs WHERE name = ? ORDER BY rowid DESC"
        return [digest for (digest,) in self.query(query, [name])]

    def save_output(self, name: str, digest: str) -> None:
        self.database.execute("REPLACE INTO outputs VALUES (?, ?)", [name, digest])

    def commit(self) -> None:
        self.database.commit()
        self._committed = time.monotonic()

    def commit_now_and_then(self) -> None:
        """Waiting for the disk after each photograph would hold back a fast device."""
        if time.monotonic() - self._committed >= _COMMIT_SECONDS:
            self.commit()

    @contextmanager
    def saving(self) -> Iterator[None]:
        """What is written in this block is kept, even if the block fails."""
        try:
            yield
        finally:
            self.commit()

    @cached_property
    def moves(self) -> Moves:
        ((last,),) = self.query("SELECT coalesce(max(id), 0) FROM members")
        query = (
            "SELECT file, size, members.digest FROM members JOIN photographs USING (file) "
            "WHERE id >= ? AND members.digest != '' ORDER BY id LIMIT 1"
        )
        starts = sorted({1 + (last - 1) * n // _SAMPLES for n in range(_SAMPLES + 1)})
        samples = [row for start in starts for row in self.query(query, [start])]
        # An unfinished first run has no members yet.
        samples = samples or self.query(
            "SELECT file, size, digest FROM photographs WHERE digest != '' LIMIT ?", [_SAMPLES]
        )
        return Moves(self.out.resolve(), samples, self.fact("place") != self._place)

    @property
    def _place(self) -> str:
        return ascii(str(self.out.resolve()))

    def _follow_moves(self) -> None:
        if moves := self.moves:
            self.database.create_function("moved", 1, lambda f: f and os.fsencode(moves.locate(f)))
            execute = self.database.execute
            execute("UPDATE OR IGNORE photographs SET file = moved(file)")
            execute("UPDATE photographs SET manifest = moved(manifest)")
            execute("UPDATE members SET file = moved(file)")
        self.moves = Moves(self.out, (), moved=False)
        if self.fact("place") != self._place:
            self.set_fact("place", self._place)

    def _migrate(self) -> None:
        schema.migrate(self.database)
        self.finish()


def has_ledger(folder: Path) -> bool:
    return (folder / LEDGER).is_file() and (folder / LEDGER).stat().st_size > 0


@contextmanager
def open_ledger(out: Path, create: bool = False, brief: bool = False) -> Iterator[Ledger]:
    """The ledger in `out`, locked against other runs. Unless `create`, its run must be finished.

    Other runs wait for a `brief` use. If the block fails, what it did not commit is undone.
    """
    path = out / LEDGER
    if create:
        out.mkdir(parents=True, exist_ok=True)
    else:
        _require_ledger(out)
    with (
        locked(path, brief),
        explained(path),
        closing(sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)) as database,
    ):
        database.execute("PRAGMA page_count")  # The first read undoes an interrupted write.
        database.execute(f"PRAGMA cache_spill = {_SPILL_PAGES}")
        if not has_ledger(out):
            schema.create(database)
        version = schema.version_of(path, database)
        schema.check_pages(database)
        ledger = Ledger(out, database)
        if version < schema.FORMAT_VERSION:
            ledger._migrate()
        if not create:
            _require_finished(ledger)
        ledger._follow_moves()
        yield ledger
        ledger.commit()


@contextmanager
def read_ledger(out: Path, unfinished_ok: bool = False) -> Iterator[Ledger]:
    """The ledger in `out`, to read from any thread. It takes no lock, and changes no file."""
    _require_ledger(out)
    path = out / LEDGER
    with explained(path), ExitStack() as stack:

        def connect(name: Path | str) -> sqlite3.Connection:
            opened = sqlite3.connect(name, timeout=_BUSY_SECONDS, check_same_thread=False)
            return stack.enter_context(closing(opened))

        # Not in SQLite's read-only mode, which cannot undo the last write of a killed run.
        ledger = Ledger(out, connect(path))
        if schema.version_of(path, ledger.database) < schema.FORMAT_VERSION:
            ledger.database.backup(private := connect(""))
            ledger = Ledger(out, private)
            ledger._migrate()
            ledger.commit()
        ledger.database.execute("PRAGMA query_only = ON")
        if not (unfinished_ok and ledger.generation):
            _require_finished(ledger)
        yield ledger


def _require_ledger(out: Path) -> None:
    if not has_ledger(out):
        raise LedgerError(f"{out} holds no results of `mrgpu screen`")


def _require_finished(ledger: Ledger) -> None:
    if not ledger.is_finished or not ledger.runs:
        raise LedgerError(
            f"the run in {ledger.out} is unfinished: let it end, or repeat its `mrgpu screen` "
            "command"
        )
