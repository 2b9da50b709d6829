"""Reading the photographs of eyes, as the last finished run grouped them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrgpu.archive.ledger.packing import unpack
from mrgpu.core.finding import Finding
from mrgpu.core.identity import OTHER_SIDE, Entry, Identity
from mrgpu.errors import LedgerError

if TYPE_CHECKING:
    from mrgpu.archive.ledger import Ledger

_PAGE = 256  # rows read at a time
_ENTRY = (
    "key, copy_of, file, path, error, finding, digest, pictures, field_degrees, inverted, kept, "
    "note, patient, eye, visit, camera"
)
_KNOWN = "FROM members WHERE patient != '' AND eye != ''"


@dataclass(frozen=True)
class Group:
    """The photographs of one eye at one visit. Copies come last."""

    key: str
    entries: tuple[Entry, ...]

    @property
    def distinct(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if not entry.copy_of)


@dataclass(frozen=True)
class EyeSummary:
    """An eye before any review. `lesions` is the number counted. `result` is empty until known."""

    key: str
    patient: str
    eye: str
    visit: str
    paths: tuple[str, ...]
    digests: tuple[str, ...]
    statuses: tuple[str, ...]
    result: str = ""
    mr_score: float | None = None
    lesions: int = 0


class Members:
    def __init__(self, ledger: "Ledger") -> None:
        self._ledger = ledger

    def by_path(self) -> Iterator[Entry]:
        return map(self._entry, self._paged(_ENTRY, "path"))

    def groups(self) -> Iterator[Group]:
        """By patient, visit and eye. A photograph of an unknown patient or eye is alone."""
        return self._groups(self._paged(_ENTRY, "id"))

    def of_eye(self, key: str) -> list[Group]:
        return self._where("key", key)

    def of_patient(self, patient: str) -> list[Group]:
        return self._where("patient", patient) if patient else []

    def mosaics(self) -> list[str]:
        """The keys of the eyes that have several gradable photographs."""
        query = f"SELECT key {_KNOWN} AND status = 'ok' AND copy_of = '' GROUP BY key"
        return [key for (key,) in self._ledger.query(f"{query} HAVING count(*) > 1")]

    def followed_up(self) -> list[str]:
        """The patients of whom an eye has several visits."""
        query = f"SELECT DISTINCT patient {_KNOWN} GROUP BY patient, eye"
        return [name for (name,) in self._ledger.query(f"{query} HAVING count(DISTINCT visit) > 1")]

    def visits(self) -> list[str]:
        return [visit for (visit,) in self._ledger.query("SELECT DISTINCT visit FROM members")]

    def files(self) -> Iterator[Path]:
        """Of the photographs that were read."""
        rows = self._paged("file, digest", "id")
        return (self._ledger.moves.locate(file) for file, digest in rows if digest)

    def repeats(self, most: int) -> list[str]:
        """For the `most` first pictures that are in several files, two of the paths."""
        rows = self._ledger.query(
            "SELECT min(path), max(path), count(*), count(DISTINCT nullif(patient, '')) AS people "
            "FROM members WHERE status = 'ok' GROUP BY picture HAVING count(*) > 1 "
            "ORDER BY people DESC, min(path) LIMIT ?",
            [most],
        )
        return [
            f"{first} and {last}"
            + (f" and {count - 2} more" if count > 2 else "")
            + " are the same picture"
            + (f", under {people} patients" if people > 1 else "")
            for first, last, count, people in rows
        ]

    def tally(self) -> dict[str, int]:
        ((copies,),) = self._ledger.query("SELECT count(*) FROM members WHERE copy_of != ''")
        ((delisted,),) = self._ledger.query("SELECT count(*) FROM photographs WHERE delisted")
        passed_over = int(self._ledger.fact("passed over") or 0)
        return {"passed_over": passed_over, "delisted": delisted, "copies": copies}

    def summaries(self) -> Iterator[EyeSummary]:
        rows = self._ledger.query(
            "SELECT key, patient, eye, visit, path, digest, status, result, mr_score, lesions "
            "FROM members LEFT JOIN summaries USING (key) ORDER BY id"
        )
        for (key, patient, eye, visit), own in groupby(rows, itemgetter(0, 1, 2, 3)):
            paths, digests, statuses, results, scores, counts = list(zip(*own, strict=True))[4:]
            said = results[0] or "", scores[0], counts[0] or 0
            yield EyeSummary(key, patient, eye, visit, paths, digests, statuses, *said)

    def save_summary(self, key: str, result: str, mr_score: float | None, lesions: int) -> None:
        values = [key, result, mr_score, lesions]
        self._ledger.database.execute("REPLACE INTO summaries VALUES (?, ?, ?, ?)", values)

    def _where(self, column: str, value: str) -> list[Group]:
        query = f"SELECT {_ENTRY} FROM members WHERE {column} = ? ORDER BY id"
        valid = value.encode(errors="replace").decode()  # SQLite refuses half a surrogate pair.
        return list(self._groups(self._ledger.query(query, [valid])))

    def _paged(self, columns: str, order: str) -> Iterator[Any]:
        query = (
            f"SELECT {order}, id, {columns} FROM members WHERE ({order}, id) > (?, ?) "
            f"ORDER BY {order}, id LIMIT {_PAGE}"
        )
        generation, after = self._ledger.generation, (0 if order == "id" else "", 0)
        while True:
            rows = self._ledger.query(query, after)
            if self._ledger.generation != generation:
                raise LedgerError(f"{self._ledger.out} changed while it was being read: try again")
            if not rows:
                return
            after = rows[-1][:2]
            yield from (row[2:] for row in rows)

    def _groups(self, rows: Iterable[Any]) -> Iterator[Group]:
        for key, own in groupby(rows, itemgetter(0)):
            yield Group(key, tuple(map(self._entry, own)))

    @cached_property
    def _usual_degrees(self) -> Any:
        return self._ledger.record.settings.get("field_degrees")

    def _entry(self, row: Any) -> Entry:
        file, path, error, key, digest, pictures, degrees, inverted, kept, note, *who = row[2:]
        finding = Finding(path, "error", error)
        if digest:
            ((packed,),) = self._ledger.query("SELECT finding FROM findings WHERE key = ?", [key])
            finding = unpack(packed, Finding)
            side = OTHER_SIDE[finding.laterality] if inverted else finding.laterality
            finding = replace(finding, path=path, laterality=side)
        return Entry(
            self._ledger.moves.locate(file),
            Identity(*who),
            finding,
            digest,
            pictures,
            degrees or self._usual_degrees,
            bool(inverted),
            json.loads(kept),
            note,
            copy_of=row[1],
        )
