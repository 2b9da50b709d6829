"""Reading graders' labels from a spreadsheet into the cases of a run."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mrgpu.core.identity import Identity
from mrgpu.core.signs import SIGNS
from mrgpu.errors import ManifestError, MrgpuError
from mrgpu.evaluation.validation.cases import REFERENCE, Case, Cases, identify
from mrgpu.evaluation.validation.matching import AbsentError, Matcher
from mrgpu.evaluation.validation.questions import MR, Answers, contradictions, questions
from mrgpu.eye.grading.grades import SCALES
from mrgpu.io.identifiers import tidy
from mrgpu.io.images import read_mask
from mrgpu.io.manifest import Row, read_manifest
from mrgpu.io.spreadsheet import line_error
from mrgpu.results.codebook import measurement_name

_GRADER = "grader"
_FINAL = ("reference", "consensus", "adjudicated", "adjudicator", "final")


@dataclass(frozen=True)
class Sheet:
    """`asked` are the questions that it has a column for. `unmatched` rows were left out.

    `identities` are those that it gave to photographs of which the run knew no patient.
    """

    asked: tuple[str, ...]
    unmatched: int = 0
    identities: Mapping[Hashable, Identity] = field(default_factory=dict)


def read_labels(
    path: Path,
    cases: Cases,
    columns: Mapping[str, str],
    subgroups: Sequence[str],
    skip_unmatched: bool,
) -> Sheet:
    """Fills in the `graders` of the cases, and their `groups` from the columns in `subgroups`.

    Raises one `ManifestError` that lists every bad or mismatched label.
    """
    reader, problems = _Reader(), list[ManifestError]()
    headings = (*reader.question_of, _GRADER, *subgroups)
    rows = read_manifest(path, headings, columns=columns, needs_image=False, problems=problems)
    asked = [
        name for column, name in reader.question_of.items() if rows and column in rows[0].cells
    ]
    if rows and not asked:
        raise ManifestError(
            f"{path} has no labels: it needs a column {MR}, one for a sign ({', '.join(SIGNS)}), "
            f"or one for a grade of eyes.csv ({', '.join(list(SCALES)[:4])}, ...)"
        )
    identities = _identities(rows, Matcher(cases))
    identify(cases, identities)
    matcher, unmatched = Matcher(cases), 0
    for row in rows:
        for problem in reader.take(row, matcher, subgroups):
            if skip_unmatched and isinstance(problem, AbsentError):
                unmatched += 1
            else:
                problems.append(row.error(str(problem)))
    problems += (line_error(path, *each) for each in reader.milder_than_a_part())
    if problems:
        problems.sort(key=_line_of)
        count = f"{len(problems)} problem{'s' * (len(problems) > 1)} in the labels"
        hint = ". --skip-unmatched leaves out what the run lacks" * reader.any_absent
        raise ManifestError(
            "\n".join([f"{count}, so nothing was scored{hint}:", *map(str, problems)])
        )
    return Sheet(tuple(dict.fromkeys(asked)), unmatched, identities)


def _identities(rows: Sequence[Row], matcher: Matcher) -> dict[Hashable, Identity]:
    stated: dict[Hashable, Identity] = {}
    for row in (row for row in rows if row.file and row.patient):
        with suppress(ValueError):  # It is listed when the row's labels are read.
            if not (case := matcher.find(row)).patient:
                stated.setdefault(case.file_key, Identity(row.patient, row.eye, row.visit))
    return stated


def _line_of(problem: ManifestError) -> int:
    found = re.search(r", line (\d+): ", str(problem))
    return int(found[1]) if found else 0


class _Reader:
    def __init__(self) -> None:
        self._questions = questions()
        self._counts = {measurement_name(n): n for n, s in SCALES.items() if s.unit == "count"}
        self._masks = {f"{sign}_mask": sign for sign in SIGNS}
        self.question_of = {name: name for name in self._questions} | self._counts | self._masks
        self._lines: dict[tuple[Case, str, str], int] = {}
        self._graders: dict[str, str] = {}
        self.any_absent = False

    def take(self, row: Row, matcher: Matcher, subgroups: Sequence[str]) -> Iterator[Exception]:
        """Yields each of the row's problems."""
        answers: Answers = {}
        for column, name in self.question_of.items():
            try:
                level = self._level(row, column) if row.cells.get(column) else None
                if level is not None and answers.setdefault(name, level) != level:
                    raise ValueError(f"{column} does not agree with {name}")
            except (ValueError, MrgpuError) as problem:
                yield problem
        yield from map(ValueError, contradictions(answers))
        try:
            case = matcher.find(row)
        except ValueError as problem:
            if answers:  # A row with no label can mislead nobody.
                self.any_absent |= isinstance(problem, AbsentError)
                yield problem
            return
        _spread(case, {name: row.cells[name] for name in subgroups if row.cells.get(name)})
        for name, level in answers.items():
            # A grade is of the whole eye, also where it is written beside a photograph.
            about = case if name in (MR, *SIGNS) else matcher.eye_of.get(case, case)
            grader = self._grader(row)
            line = self._lines.setdefault((about, grader, name), row.line)
            if about.graders.setdefault(grader, {}).setdefault(name, level) != level:
                yield ValueError(
                    f"{name} differs from line {line}, which is about the same "
                    f"{'photograph' if about.names else 'eye' if about.eye else 'patient'}. "
                    f"For several graders, add a column `{_GRADER}`"
                )

    def milder_than_a_part(self) -> Iterator[tuple[int, str]]:
        """The lines that call a patient better than an eye, or an eye better than a photograph."""
        for (case, grader, name), line in self._lines.items():
            for part in (*case.parts, *(each for eye in case.parts for each in eye.parts)):
                if part.graders.get(grader, {}).get(name, 0) > case.graders[grader][name]:
                    other = self._lines[part, grader, name]
                    yield line, f"{name} is lower than on line {other}, which is about a part of it"
                    break

    def _level(self, row: Row, column: str) -> int | None:
        cell = row.cells[column]
        if column in self._counts:
            if not (digits := cell.removesuffix(".0")).isdecimal():
                raise ValueError(f"{column} is {cell!r}: write a whole number, or leave it empty")
            return SCALES[self._counts[column]].grade(int(digits), None).level
        if column in self._masks and (mask := row.path(column)):
            marked = cell.casefold() != "none" and bool(read_mask(mask).any())
            partly_known = row.cells.get(f"{self._masks[column]}_known_mask")
            return None if partly_known and not marked else int(marked)
        return self._questions[column].parse(cell)

    def _grader(self, row: Row) -> str:
        name = tidy(row.cells.get(_GRADER, ""))
        return (
            REFERENCE
            if name.casefold() in _FINAL
            else self._graders.setdefault(name.casefold(), name)
        )


def _spread(case: Case, cells: Mapping[str, str]) -> None:
    case.groups.update(cells)
    for part in case.parts:
        _spread(part, cells)
