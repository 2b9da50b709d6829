"""A run as cases: its photographs, eyes and patients, each with what the model said of it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from mrgpu.archive.reader import Graded, Run
from mrgpu.core.identity import Entry
from mrgpu.evaluation.validation.questions import MR, Answers, Implications, questions
from mrgpu.eye.grading.patient import grade_patient
from mrgpu.eye.results import Eye, Patient
from mrgpu.results.rows import shared_cells
from mrgpu.review.decisions import Decisions

LEVELS = ("photographs", "eyes", "patients")
REFERENCE = ""
"""In place of a grader's name: the answers that are taken as true."""


@dataclass(eq=False)
class Case:
    """A photograph, an eye at one visit, or a patient at one visit. `parts` are the level below.

    `key` finds it in another run, and `cluster` is what it is resampled with: its patient.
    `answers` and `scores` are the model's, before any review. `graders` has people's answers.
    `groups` are the cells that can put it in a subgroup. A photograph has its `names`: the path
    that the tables show and the file, for it and for each copy of it.
    """

    key: Hashable
    cluster: str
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
    for graded in run.patients():
        for _, visit in groupby(graded, lambda each: each.unreviewed.visit):
            eyes = {_eye_case(each): each for each in visit}
            for case, each in eyes.items():
                cases.photographs.extend(case.parts)
                cases.assessed.update(each.unreviewed.assessed)
                gradings = decisions.gradings(each.unreviewed, each.entries)
                said = {name or "unnamed": eye for name, eye in gradings.finished.items()}
                said |= {REFERENCE: gradings.settled} if gradings.settled else {}
                if said:
                    cases.reviews[case] = {n: _graders(e, implications) for n, e in said.items()}
            cases.eyes.extend(eyes)
            if cases.eyes[-1].patient:
                cases.patients.append(_patient_case(eyes))
    return cases


def _photograph_cases(entries: Iterable[Entry], cluster: str) -> Iterator[Case]:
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
            *(key, cluster, who.patient, who.eye, who.visit, finding.status, answers, scores),
            groups={"camera": who.camera, "visit": who.visit, **same[0].kept},
            names=[(entry.finding.path, entry.file) for entry in same],
            digest=same[0].digest,
        )


def _eye_case(graded: Graded) -> Case:
    eye = graded.unreviewed
    cluster = f"patient {eye.patient}" if eye.patient else graded.entries[0].digest or graded.key
    parts = list(_photograph_cases(graded.entries, cluster))
    who = eye.patient, eye.eye, eye.visit
    answers = _levels(eye) | _signs(eye, eye.assessed if eye.result != "ungradable" else ())
    scores = _measurements(eye) | dict(eye.scores)
    key = who if eye.patient and eye.eye else parts[0].key
    groups = shared_cells(part.groups for part in parts)
    return Case(key, cluster, *who, _status(eye), answers, scores, groups, parts)


def _patient_case(eyes: Mapping[Case, Graded]) -> Case:
    patient, parts = grade_patient([each.unreviewed for each in eyes.values()]), list(eyes)
    signs = {sign for each in eyes.values() for sign in each.unreviewed.assessed}
    clear = [sign for sign in signs if all(sign in eye.answers for eye in parts)]
    scores = {sign: max(eye.scores.get(sign, 0) for eye in parts) for sign in signs}
    who = patient.patient, "", patient.visit
    return Case(
        who,
        parts[0].cluster,
        *who,
        _status(patient),
        _levels(patient) | _signs(patient, clear),
        _measurements(patient) | scores,
        shared_cells(photograph.groups for eye in parts for photograph in eye.parts),
        parts,
    )


def _graders(eye: Eye, implications: Implications) -> Answers:
    """A grader rules a sign out by its grades only: a blind one may never have looked for it."""
    return implications.complete(_levels(eye) | _signs(eye, ()))


def _status(subject: Eye | Patient) -> str:
    return "ungradable" if subject.result == "ungradable" else "ok"


def _levels(subject: Eye | Patient) -> Answers:
    return {name: g.level for name, g in subject.grades.items() if g.level is not None}


def _signs(subject: Eye | Patient, looked_for: Iterable[str]) -> Answers:
    answers = dict.fromkeys(looked_for, 0) | dict.fromkeys(subject.signs, 1)
    return answers | ({} if subject.result == "ungradable" else {MR: int(bool(subject.signs))})


def _measurements(subject: Eye | Patient) -> dict[str, float]:
    values = {name: grade.value for name, grade in subject.grades.items() if grade.value}
    return values | {MR: subject.mr_score or 0.0}
