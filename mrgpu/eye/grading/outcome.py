"""An eye's grades, result and reason, from its charts and the signs that were found."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import NOT_SEEN, worst
from mrgpu.eye.grading.macula import MACULA_HIDDEN, macula_is_hidden, shows_macula
from mrgpu.eye.grading.measurement import grade_chart
from mrgpu.eye.grading.zones import locate
from mrgpu.eye.results import Chart, Eye, Grade


def grade_eye(eye: Eye, charts: Iterable[Chart], signs: Collection[str]) -> Eye:
    """The eye with these charts and signs, its lesions located and its grades worked out anew."""
    located = tuple(
        replace(
            chart,
            lesions=locate(chart.lesions, chart.landmarks),
            candidates=locate(chart.candidates, chart.landmarks),
        )
        for chart in charts
    )
    found = tuple(sign for sign in SIGNS if sign in signs)
    grades = worst([grade_chart(chart, eye.assessed, found) for chart in located])
    eye = replace(eye, signs=found, grades=grades, charts=located)
    if not located:
        reasons = dict.fromkeys(each.reason for each in eye.unplaced)
        return replace(eye, result="ungradable", reason="; ".join(reasons))
    missed = "" if found else _why_not_cleared(eye)
    reason = "; ".join(filter(None, (missed or _some_failed(eye), *remarks_on_joining(eye))))
    if not missed:
        return replace(eye, result="signs_found" if found else "no_signs", reason=reason)
    grades = {n: g if g.level != 0 or g.seen else Grade(NOT_SEEN) for n, g in grades.items()}
    return replace(eye, result="ungradable", reason=reason, grades=grades)


def remarks_on_joining(eye: Eye) -> Iterator[str]:
    """What is wrong with the gradable photographs that are not in the main chart."""
    apart = sum(len(chart.fields) for chart in eye.charts[1:]) - len(eye.mismatched)
    if eye.mismatched:
        yield (
            f"{len(eye.mismatched)} of {len(eye.paths)} photographs should overlap the others "
            "but did not match them: check that all are of this patient and this eye"
        )
    if apart > 0:
        yield f"{apart} of {len(eye.paths)} photographs could not be joined to the others"


def _some_failed(eye: Eye) -> str:
    taken, used = len(eye.paths), sum(len(chart.fields) for chart in eye.charts)
    return f"only {used} of {taken} photographs could be graded" if used < taken else ""


def _why_not_cleared(eye: Eye) -> str:
    if macula_is_hidden(eye.charts):
        return MACULA_HIDDEN
    # Failed takes beside a clear view of the macula are retakes. Without one, they were the view.
    if (failed := _some_failed(eye)) and not any(map(shows_macula, eye.charts)):
        return f"{failed}, and the macula was not seen"
    return ""
