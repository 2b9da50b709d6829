"""Where a run keeps its decisions: one SQLite file, to which rows are only ever added.

It is apart from the ledger, so that graders and `mrgpu screen` never wait for each other.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mrgpu.errors import MrgpuError
from mrgpu.review.decision import CONVERTER, Decision

FOLDER = "decisions"
FORMAT_VERSION = 2

_WAIT_SECONDS = 20
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY, photograph TEXT, grader TEXT, subject TEXT, time TEXT, decision TEXT,
    UNIQUE (photograph, grader, subject, time)
);
COMMIT;
"""


class Store:
    """The decisions of the run in `out`. Any thread or process may read and add at any time."""

    def __init__(self, out: Path) -> None:
        self._file = out.absolute() / FOLDER / "decisions.sqlite"

    def add(self, decisions: Iterable[Decision]) -> None:
        """All are on the disk when this returns, or none. Those held already are passed over."""
        rows = [
            (d.photograph, d.grader, d.subject, d.time.isoformat(), CONVERTER.dumps(d))
            for d in decisions
        ]
        # No parents: a run that was moved must not come back as an empty folder.
        self._file.parent.mkdir(exist_ok=True)
        with self._open("rwc") as database:
            if not _version(database):
                database.executescript(_SCHEMA)
            with database:
                query = "INSERT OR IGNORE INTO decisions VALUES (NULL, ?, ?, ?, ?, ?)"
                database.executemany(query, rows)

    def of(self, photographs: Collection[str]) -> list[Decision]:
        """Every decision ever made on the photographs with these digests."""
        query = (
            "SELECT decision FROM decisions "
            "WHERE photograph IN (SELECT value FROM json_each(?)) ORDER BY id"
        )
        rows = self._select(query, json.dumps(list(photographs)))
        return [CONVERTER.loads(text, Decision) for (text,) in rows]

    def counts(self) -> dict[str, int]:
        """How many decisions each photograph has, by its digest."""
        rows = self._select("SELECT photograph, count(*) FROM decisions GROUP BY photograph")
        return {photograph: int(count) for photograph, count in rows}

    def revision(self) -> list[str]:
        """Changes whenever a decision is added, here or as a file."""
        files = sorted(file.name for file in self._file.parent.glob("*.json"))
        last = self._select("SELECT id, time FROM decisions ORDER BY id DESC LIMIT 1")
        return [*files, *map(str, last)]

    def _select(self, query: str, *values: str) -> list[tuple[str, ...]]:
        if not self._file.exists():
            return []
        # Not read-only, since the first reader after a crash must undo the unfinished write.
        with self._open("rw") as database:
            return database.execute(query, values).fetchall() if _version(database) else []

    @contextmanager
    def _open(self, mode: str) -> Iterator[sqlite3.Connection]:
        address = f"{self._file.as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True)) as database:
                if _version(database) > FORMAT_VERSION:
                    raise MrgpuError(f"{self._file} is from a later release: upgrade mrgpu")
                yield database
        except sqlite3.Error as error:
            raise MrgpuError(f"cannot use the decisions in {self._file}: {error}") from error


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
