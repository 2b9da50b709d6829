"""Reading graders' labels from a spreadsheet into the cases of a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mrgpu.core.signs import SIGNS
from mrgpu.errors import ManifestError, MrgpuError
from mrgpu.evaluation.validation.cases import REFERENCE, Case, Cases
from mrgpu.evaluation.validation.matching import AbsentError, Matcher
from mrgpu.evaluation.validation.questions import MR, Answers, contradictions, questions
from mrgpu.eye.grading.grades import SCALES
from mrgpu.io.identifiers import tidy
from mrgpu.io.images import read_mask
from mrgpu.io.manifest import Row, read_manifest
from mrgpu.results.codebook import measurement_name

_GRADER = "grader"
_FINAL = ("reference", "consensus", "adjudicated", "adjudicator", "final")


@dataclass(frozen=True)
class Sheet:
    """`asked` are the questions that it has a column for. `unmatched` rows were left out."""

    asked: tuple[str, ...]
    unmatched: int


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
    reader, problems = _Reader(cases), list[ManifestError]()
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
    unmatched = 0
    for row in rows:
        for problem in reader.take(row, subgroups):
            if skip_unmatched and isinstance(problem, AbsentError):
                unmatched += 1
            else:
                problems.append(row.error(str(problem)))
    if problems:
        count = f"{len(problems)} problem{'s' * (len(problems) > 1)} in the labels"
        hint = ". --skip-unmatched leaves out what the run lacks" * reader.any_absent
        raise ManifestError(
            "\n".join([f"{count}, so nothing was scored{hint}:", *map(str, problems)])
        )
    return Sheet(tuple(dict.fromkeys(asked)), unmatched)


class _Reader:
    def __init__(self, cases: Cases) -> None:
        self._questions, self._matcher = questions(), Matcher(cases)
        self._counts = {measurement_name(n): n for n, s in SCALES.items() if s.unit == "count"}
        self._masks = {f"{sign}_mask": sign for sign in SIGNS}
        self.question_of = {name: name for name in self._questions} | self._counts | self._masks
        self._lines: dict[tuple[Case, str, str], int] = {}
        self._graders: dict[str, str] = {}
        self.any_absent = False

    def take(self, row: Row, subgroups: Sequence[str]) -> Iterator[Exception]:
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
            case = self._matcher.find(row)
        except ValueError as problem:
            if answers:  # A row with no label can mislead nobody.
                self.any_absent |= isinstance(problem, AbsentError)
                yield problem
            return
        _spread(case, {name: row.cells[name] for name in subgroups if row.cells.get(name)})
        for name, level in answers.items():
            # A grade is of the whole eye, also where it is written beside a photograph.
            about = case if name in (MR, *SIGNS) else self._matcher.eye_of.get(case, case)
            grader = self._grader(row)
            line = self._lines.setdefault((about, grader, name), row.line)
            if about.graders.setdefault(grader, {}).setdefault(name, level) != level:
                yield ValueError(
                    f"{name} differs from line {line}, which is about the same "
                    f"{'photograph' if about.names else 'eye' if about.eye else 'patient'}. "
                    f"For several graders, add a column `{_GRADER}`"
                )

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
