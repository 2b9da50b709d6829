"""Finding the photograph, eye or patient of a run that a row of labels is about."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from mrgpu.core.files import digest_of
from mrgpu.evaluation.validation.cases import Case, Cases
from mrgpu.io.identifiers import spelling_key, tidy
from mrgpu.io.manifest import Row

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class AbsentError(ValueError):
    """The run has no such photograph, eye, visit or patient."""


class Matcher:
    """Its methods raise ValueError with the reason why a row fits no case, or several."""

    def __init__(self, cases: Cases) -> None:
        self.eye_of = {part: eye for eye in cases.eyes for part in eye.parts}
        self._visits: dict[str, list[Case]] = {}
        self._by_name: dict[str, list[tuple[Path, Case]]] = {}
        for patient in cases.patients:
            self._visits.setdefault(patient.patient, []).append(patient)
        for case in cases.photographs:
            for _, file in case.names:
                self._by_name.setdefault(_parts(file)[-1], []).append((file, case))
        self._similar = {_loosely(patient): patient for patient in self._visits}

    def find(self, row: Row) -> Case:
        if row.file:
            return self._photograph(row, row.file)
        if not row.patient:
            raise ValueError("there is neither a patient nor an image")
        if row.patient not in self._visits:
            similar = self._similar.get(_loosely(row.patient))
            hint = f", which has {similar!r}" if similar else ""
            raise AbsentError(f"the patient {row.patient!r} is not in the run{hint}")
        patient = _at_visit(row, self._visits[row.patient])
        if not row.eye:
            return patient
        if found := [eye for eye in patient.parts if eye.eye == row.eye]:
            return found[0]
        sides = " and ".join(dict.fromkeys(eye.eye or "unknown side" for eye in patient.parts))
        raise AbsentError(f"the run has no {row.eye} eye of {row.patient!r}, only: {sides}")

    def _photograph(self, row: Row, file: Path) -> Case:
        cell, named = row.cells["image"], self._by_name.get(_parts(file)[-1], [])
        found = {case for own, case in named if os.path.realpath(own) == os.path.realpath(file)}
        if not found and file.is_file():
            digest = digest_of(file)
            found = {case for _, case in named if case.digest == digest}
        elif not found:  # The labels are kept away from the photographs.
            ending = _parts(cell)
            found = {case for own, case in named if _parts(own)[-len(ending) :] == ending}
        if not found:
            raise AbsentError(f"the photograph {cell!r} is not in the run")
        fitting = [case for case in found if not _disagreement(row, case)]
        if not fitting:
            raise ValueError(f"{cell!r} {_disagreement(row, found.pop())}")
        if len(fitting) > 1:
            raise ValueError(f"{len(fitting)} photographs are named {cell!r}: add the folder")
        return fitting[0]


def _at_visit(row: Row, visits: Sequence[Case]) -> Case:
    fitting = [case for case in visits if spelling_key(case.visit) == spelling_key(row.visit)]
    fitting = fitting or [case for case in visits if _may_be(case.visit, row.visit)]
    if len(fitting) == 1:
        return fitting[0]
    known = ", ".join(repr(case.visit) for case in visits)
    if fitting:
        raise ValueError(f"the run has {row.patient!r} at the visits {known}: say which in `visit`")
    raise AbsentError(f"the run has {row.patient!r} at {known}, and not at {row.visit!r}")


def _may_be(one: str, other: str) -> bool:
    """Visits that are unnamed, or on one day, since a run joins the times of one sitting."""
    day = _DAY.match(one)
    same = spelling_key(one) == spelling_key(other) or bool(day and other.startswith(day[0]))
    return same or not (one and other)


def _disagreement(row: Row, case: Case) -> str:
    for name in ("patient", "eye", "visit"):
        stated, known = getattr(row, name), getattr(case, name)
        if (
            stated
            and known
            and stated != known
            and not (name == "visit" and _may_be(stated, known))
        ):
            return f"has the {name} {known!r} in the run, and {stated!r} here"
    return ""


def _parts(path: str | Path) -> list[str]:
    text = tidy(str(path)).replace("\\", "/").casefold()
    return [part for part in PurePosixPath(text).parts if part != ".."] or [""]


def _loosely(patient: str) -> str:
    """Equal for IDs that a spreadsheet or a typist may have turned into each other."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", spelling_key(patient))
