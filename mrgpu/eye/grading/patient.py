"""A patient's result and grades, from those of the eyes."""

from collections.abc import Iterator, Sequence

from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import NOT_SEEN, worst
from mrgpu.eye.grading.outcome import remarks_on_joining
from mrgpu.eye.results import Eye, Grade, Patient, ReviewState


def grade_patient(eyes: Sequence[Eye]) -> Patient:
    """From one patient's eyes at one visit. One clear eye does not clear an ungradable one."""
    signs = tuple(sign for sign in SIGNS if any(sign in eye.signs for eye in eyes))
    unknown = any(eye.result == "ungradable" for eye in eyes)
    graded = any(eye.charts for eye in eyes)
    # Photographs of an unknown side were joined to nothing, so their lesions were never added up.
    apart = any(eye.unplaced or (len(eyes) > 1 and not eye.eye) for eye in eyes)
    return Patient(
        patient=eyes[0].patient,
        visit=eyes[0].visit,
        result="signs_found" if signs else "ungradable" if unknown else "no_signs",
        reason="; ".join(dict.fromkeys(remark for eye in eyes for remark in _remarks(eye))),
        signs=signs,
        mr_score=max((eye.mr_score for eye in eyes if eye.mr_score is not None), default=None),
        eyes=tuple(eye.eye for eye in eyes),
        lower_bound=graded and apart,
        grades=_of_both_eyes(eyes),
        reviewed=any(eye.reviewed for eye in eyes),
        review=_review_state({eye.review for eye in eyes}),
        graders=tuple(dict.fromkeys(grader for eye in eyes for grader in eye.graders)),
    )


def _review_state(states: set[ReviewState]) -> ReviewState:
    if len(states) == 1:
        return states.pop()
    return "disputed" if "disputed" in states else "partly"


def _remarks(eye: Eye) -> Iterator[str]:
    name = f"the {eye.eye or 'unnamed'} eye"
    if eye.result == "ungradable":
        yield f"{name} is ungradable"
        yield from (f"of {name}, {remark}" for remark in remarks_on_joining(eye))
    elif eye.reason:
        yield f"of {name}, {eye.reason}"
    if eye.side_conflicts:
        yield f"a photograph of {name} looks like the other eye"


def _of_both_eyes(eyes: Sequence[Eye]) -> dict[str, Grade]:
    """The worse eye's grades. A patient is clear of a sign only if each eye was seen to be."""
    grades = worst([eye.grades for eye in eyes if eye.grades])
    for name, grade in grades.items():
        own = [eye.grades.get(name, Grade(NOT_SEEN)) for eye in eyes]
        if grade.level == 0:
            grades[name] = next((each for each in own if each.level is None), grade)
    return grades
