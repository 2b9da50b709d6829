"""A run as cases: its photographs, eyes and patients, each with what the model said of it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mrgpu.archive.reader import Graded, Run
from mrgpu.core.identity import Entry, Identity
from mrgpu.evaluation.validation.questions import MR, Answers, Implications, questions
from mrgpu.eye.results import Eye
from mrgpu.results.rows import shared_cells
from mrgpu.review.decisions import Decisions

LEVELS = ("photographs", "eyes", "patients")
REFERENCE = ""
"""In place of a grader's name: the answers that are taken as true."""


@dataclass(eq=False)
class Case:
    """A photograph, an eye at one visit, or a patient at one visit. `parts` are the level below.

    `key` finds it in another run.
    `answers` and `scores` are the model's, before any review. `graders` has people's answers.
    `groups` are the cells that can put it in a subgroup. A photograph has its `names`: the path
    that the tables show and the file, for it and for each copy of it.
    """

    key: Hashable
    patient: str
    eye: str
    visit: str
    status: str
    answers: Answers
    scores: Mapping[str, float]
    groups: dict[str, str]
    parts: Sequence["Case"] = ()
    graders: dict[str, Answers] = field(default_factory=dict)
    names: Sequence[tuple[str, Path]] = ()
    digest: str = ""

    @property
    def cluster(self) -> str:
        """What it is resampled with: its patient, or else the same picture."""
        return f"patient {self.patient}" if self.patient else str(self.key)

    @property
    def file_key(self) -> Hashable:
        """Tells a photograph from a copy under another name, in any run."""
        return self.key, self.names[0][1].name

    @property
    def truth(self) -> Answers:
        return self.graders.get(REFERENCE, {})

    def with_model_of(self, twin: "Case") -> "Case":
        return replace(self, answers=twin.answers, scores=twin.scores)


@dataclass(frozen=True)
class Cases:
    """`assessed` are the signs that the model looked for. `reviews` has the answers of the
    graders who finished an eye, and as `REFERENCE` those that they settled on."""

    photographs: list[Case] = field(default_factory=list)
    eyes: list[Case] = field(default_factory=list)
    patients: list[Case] = field(default_factory=list)
    assessed: set[str] = field(default_factory=set)
    reviews: dict[Case, dict[str, Answers]] = field(default_factory=dict)

    def by_level(self) -> dict[str, list[Case]]:
        return dict(zip(LEVELS, (self.photographs, self.eyes, self.patients), strict=True))


def read_cases(run: Run) -> Cases:
    cases, decisions = Cases(), Decisions(run.out, run.record)
    implications = Implications([name for name in questions() if name != MR])
    for each in run.eyes():
        cases.eyes.append(case := _eye_case(each))
        cases.photographs.extend(case.parts)
        cases.assessed.update(each.unreviewed.assessed)
        gradings = decisions.gradings(each.unreviewed, each.entries)
        said = {name or "unnamed": eye for name, eye in gradings.finished.items()}
        if gradings.settled:
            said[REFERENCE] = gradings.settled
        if said:
            # A grader rules a sign out by its grades only, having perhaps never looked for it.
            cases.reviews[case] = {n: implications.complete(_answers(e)) for n, e in said.items()}
    _group_patients(cases)
    return cases


def identify(cases: Cases, stated: Mapping[Hashable, Identity]) -> None:
    """Group photographs of no known patient as is `stated` under their `file_key`.

    The run did not join them, so an eye is as bad as the worst of its photographs.
    """
    groups: dict[Hashable, list[Case]] = {}
    for eye in cases.eyes:
        if not eye.patient and (who := stated.get(eye.parts[0].file_key)):
            side = who.eye or eye.eye
            for case in (eye, *eye.parts):
                case.patient, case.eye, case.visit = who.patient, side, who.visit
            eye.key = (who.patient, side, who.visit) if side else eye.key
        groups.setdefault(eye.key if eye.patient and eye.eye else eye, []).append(eye)
    cases.eyes[:] = (own[0] if len(own) == 1 else _one_eye(own) for own in groups.values())
    _group_patients(cases)


def _one_eye(alone: Sequence[Case]) -> Case:
    """Failed photographs beside a graded one are retakes."""
    answers = {
        name: max(e.answers.get(name, 0) for e in alone) for e in alone for name in e.answers
    }
    return replace(_together(alone, answers), parts=[part for eye in alone for part in eye.parts])


def _group_patients(cases: Cases) -> None:
    visits: dict[tuple[str, str, str], list[Case]] = {}
    for eye in cases.eyes:
        if eye.patient:
            visits.setdefault((eye.patient, "", eye.visit), []).append(eye)
    cases.patients.clear()
    for key, eyes in visits.items():
        # As in patients.csv: the worse eye's answer, and clear only if each eye was seen to be.
        worst = {n: max(eye.answers.get(n, 0) for eye in eyes) for e in eyes for n in e.answers}
        known = {n: v for n, v in worst.items() if v or all(n in eye.answers for eye in eyes)}
        cases.patients.append(replace(_together(eyes, known), key=key, eye=""))


def _together(parts: Sequence[Case], answers: Answers) -> Case:
    return replace(
        parts[0],
        status="ok" if MR in answers else "ungradable",
        answers=answers,
        scores={n: max(p.scores.get(n, 0) for p in parts) for part in parts for n in part.scores},
        groups=shared_cells(part.groups for part in parts),
        parts=parts,
        graders={},
    )


def _photograph_cases(entries: Iterable[Entry]) -> Iterator[Case]:
    copies: dict[str, list[Entry]] = {}
    for entry in entries:
        copies.setdefault(entry.digest or entry.finding.path, []).append(entry)
    for key, same in copies.items():
        finding, who = same[0].finding, same[0].identity
        answers = {sign: int(sign in finding.signs) for sign in finding.scores}
        scores = dict(finding.scores)
        if finding.mr_score is not None:
            answers[MR], scores[MR] = int(finding.result == "signs_found"), finding.mr_score
        yield Case(
            *(key, who.patient, who.eye, who.visit, finding.status, answers, scores),
            groups={"camera": who.camera, "visit": who.visit, **same[0].kept},
            names=[(entry.finding.path, entry.file) for entry in same],
            digest=same[0].digest,
        )


def _eye_case(graded: Graded) -> Case:
    eye, parts = graded.unreviewed, list(_photograph_cases(graded.entries))
    who, is_graded = (eye.patient, eye.eye, eye.visit), eye.result != "ungradable"
    measured = {name: grade.value for name, grade in eye.grades.items() if grade.value}
    return Case(
        who if eye.patient and eye.eye else parts[0].key,
        *who,
        "ok" if is_graded else "ungradable",
        dict.fromkeys(eye.assessed if is_graded else (), 0) | _answers(eye),
        {**measured, **eye.scores, MR: eye.mr_score or 0.0},
        shared_cells(part.groups for part in parts),
        parts,
    )


def _answers(eye: Eye) -> Answers:
    levels = {name: grade.level for name, grade in eye.grades.items() if grade.level is not None}
    result = {} if eye.result == "ungradable" else {MR: int(eye.result == "signs_found")}
    return levels | dict.fromkeys(eye.signs, 1) | result
