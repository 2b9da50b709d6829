"""What the page of one eye shows, as values for its template and data for its scripts."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mrgpu.archive.visits import known_order
from mrgpu.core.identity import Entry
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.zones import find_zones
from mrgpu.eye.results import Change, Chart, Eye, EyeLesion
from mrgpu.eye.shapes import outline_of, polygon_of
from mrgpu.report import wording
from mrgpu.report.views import Comparison, Picture, pictures_of, pictures_of_change
from mrgpu.results.rows import change_row
from mrgpu.review.decision import CONVERTER, group_of, subject_of
from mrgpu.review.files import FORMAT
from mrgpu.review.outlines import shape_of
from mrgpu.review.regrade import STRANGER, lesions_left, own_lesions, verdict, with_exclusions
from mrgpu.review.review import Review


@dataclass(frozen=True)
class Case:
    """One eye at one visit: as the `review` left it, and `unreviewed`, as the model did."""

    eye: Eye
    unreviewed: Eye
    entries: Sequence[Entry]
    review: Review
    comparison: Comparison | None = None

    @property
    def key(self) -> str:
        return self.entries[0].eye_key()

    @property
    def change(self) -> Change | None:
        """Where the two visits could be compared."""
        change = self.comparison.change if self.comparison else None
        return change if change and not change.reason else None

    def pictures(self, gone: Collection[int], with_change: bool) -> list[Picture]:
        """`gone` are the numbers of the photographs that are no longer as screened."""
        own = list(pictures_of(self.unreviewed, self.entries, gone))
        return own + (pictures_of_change(self.change) if self.change and with_change else [])


@dataclass(frozen=True)
class Stop:
    """An eye on its patient's timeline. `link` is empty if it has no page."""

    key: str
    side: str
    visit: str
    link: str
    result: str = ""
    grades: tuple[str, ...] = ()

    @staticmethod
    def of(eye: Eye, entries: Sequence[Entry], link: str) -> "Stop":
        present = (
            f"{wording.grade_name(name)}: {grade.category}"
            for name, grade in eye.grades.items()
            if grade.level and name in wording.whole_grades()
        )
        result = wording.result_of(eye, entries)
        return Stop(entries[0].eye_key(), eye.eye, eye.visit, link, result, tuple(present))


def visits_of(timeline: Sequence[Stop], stated: Sequence[str]) -> list[str]:
    """In order of time, where that is known or `stated`."""
    visits = list(dict.fromkeys(stop.visit for stop in timeline))
    return list(dict.fromkeys(known_order(visits, stated) + visits))


def page_values(
    case: Case, pictures: Sequence[Picture], addresses: Mapping[str, str], gone: Collection[int]
) -> dict[str, Any]:
    """For eye.html. `addresses` are the URLs of the `pictures`, by name."""
    eye, entries, review = case.eye, case.entries, case.review
    views = [picture for picture in pictures if picture.name not in ("before", "after")]
    problems = {each.path: each.reason for each in eye.unplaced}
    shown = enumerate(with_exclusions(entries, review))
    graded = {field.photograph: chart for chart in eye.charts for field in chart.fields}
    # A grader may have set aside any photograph of a chart, or all.
    charts = [
        next((graded[f.photograph] for f in chart.fields if f.photograph in graded), None)
        for chart in case.unreviewed.charts
    ]
    return {
        "key": case.key,
        "eye": eye,
        "entries": entries,
        "review": review,
        "result": wording.result_of(eye, entries),
        "gone": gone,
        "problems": problems,
        "stranger": STRANGER,
        "photographs": sorted(shown, key=lambda pair: pair[1].finding.path not in problems),
        "views": views,
        "visits": [picture for picture in pictures if picture not in views],
        "addresses": addresses,
        "comparison": case.comparison,
        "changed": change_row(case.change) if case.change else None,
        "changes": list(_changes(case.change)) if case.change else [],
        "charts": [chart and (find_zones(chart.landmarks), chart.landmarks) for chart in charts],
        "outlined": [sign for sign in eye.assessed if SIGNS[sign].outlined],
        "searched": [SIGNS[s].title for s in eye.assessed if _is_searched(s, case)],
        "left": lesions_left(eye, entries, review),
        "data": {
            "format": FORMAT,
            "key": case.key,
            "group": group_of(entry.digest for entry in entries),
            "photographs": [{"digest": e.digest, "path": e.finding.path} for e in entries],
            "views": [
                {"name": v.name, "chart": v.chart, "photographs": v.photographs, "box": v.box}
                for v in views
            ],
            "charts": [
                _chart_data(chart, revised, case)
                for chart, revised in zip(case.unreviewed.charts, charts, strict=True)
            ],
            "said": said_data(review, case),
        },
    }


def said_data(review: Review, case: Case) -> list[dict[str, Any]]:
    """The review's decisions, with what a page must draw in the frame of its chart."""
    fields = (field for chart in case.unreviewed.charts for field in reversed(chart.fields))
    warps = {case.entries[field.photograph].digest: field.warp for field in fields}
    found = {(e.digest, subject_of(each)) for e in case.entries for each in e.finding.lesions}
    said = []
    for key, each in review.said.items():
        if key in found or each.photograph not in warps:
            said += [each] * (key in found or not each.outline)
        elif each.topic != "lesion" or each.answer == "accepted":
            said.append(each.in_frame(warps[each.photograph]))
    return list(CONVERTER.unstructure(said))


def _is_searched(sign: str, case: Case) -> bool:
    numbers = [field.photograph for chart in case.eye.charts for field in chart.fields]
    numbers = [number for number in numbers if not case.entries[number].copy_of]
    ticks = (case.review.answer(case.entries[n].digest, f"complete {sign}") for n in numbers)
    return bool(numbers) and all(ticks)


def _chart_data(chart: Chart, revised: Chart | None, case: Case) -> dict[str, Any]:
    """Lesions are listed as the model had them, so that no decision changes their numbers."""
    now = (*revised.lesions, *revised.candidates) if revised else ()
    by_sighting = {sighting: lesion for lesion in now for sighting in lesion.sightings}
    by_place = {(lesion.kind, lesion.x, lesion.y): lesion for lesion in now if not lesion.sightings}
    own = own_lesions(revised, case.entries, case.review) if revised else ()
    return {
        "landmarks": vars(chart.landmarks),
        "fields": [
            {"photograph": f.photograph, "outline": f.outline, "warp": vars(f.warp)}
            for f in chart.fields
        ],
        "lesions": [
            _lesion_data(
                lesion, next(filter(None, map(by_sighting.get, lesion.sightings)), None), case
            )
            for lesion in (*_by_weight(chart.lesions), *_by_weight(chart.candidates))
        ],
        "own": {
            f"{decision.photograph} {decision.subject}": _state(located, "accepted")
            for decision, lesion in own
            if (located := by_place.get((lesion.kind, lesion.x, lesion.y)))
        },
    }


def _by_weight(lesions: Sequence[EyeLesion]) -> list[EyeLesion]:
    """Heaviest first, taking the kinds in turn, so that the few that print show every sign."""
    ordered = sorted(lesions, key=lambda lesion: -lesion.area_px * lesion.score)
    turns: dict[str, int] = {}

    def turn(lesion: EyeLesion) -> int:
        turns[lesion.kind] = turns.get(lesion.kind, 0) + 1
        return turns[lesion.kind]

    return sorted(ordered, key=turn)


def _lesion_data(lesion: EyeLesion, now: EyeLesion | None, case: Case) -> dict[str, Any]:
    seen = ((n, case.entries[n].finding.lesions[index]) for n, index in lesion.sightings)
    state = _state(now or lesion, verdict(lesion, case.entries, case.review))
    return {
        "kind": lesion.kind,
        "name": wording.lesion_name(lesion.kind, lesion.trait),
        "outline": outline_of(polygon_of(lesion)),
        "holes": lesion.holes,
        "doubt": lesion.reason,
        "sightings": [{"number": n, "subject": subject_of(x), **shape_of(x)} for n, x in seen],
        "saved": state if now else state | {"reason": "its photograph is set aside"},
    }


def _state(lesion: EyeLesion, answer: str) -> dict[str, Any]:
    facts = wording.lesion_facts(lesion)
    return {"verdict": answer or "undecided", "reason": lesion.reason, "facts": facts}


def _changes(change: Change) -> Iterator[dict[str, Any]]:
    for each in change.lesions:
        areas = (each.area_before_da, each.area_after_da)
        yield {
            "kind": each.lesion.kind,
            "status": each.status,
            "outline": outline_of(polygon_of(each.lesion)),
            "at": [area is not None or each.status != "not_compared" for area in areas],
        }
