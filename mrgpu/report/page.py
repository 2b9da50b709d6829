"""The page of one eye."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mrgpu import __version__
from mrgpu.core.files import is_unchanged
from mrgpu.core.identity import Entry
from mrgpu.core.record import RunRecord
from mrgpu.eye.grading.zones import FOVEA_RADIUS_DD, QUADRANTS, find_zones
from mrgpu.eye.results import Chart, Eye, EyeLesion
from mrgpu.eye.shapes import outline_of, polygon_of
from mrgpu.report import wording
from mrgpu.report.html import write_html
from mrgpu.report.views import Comparison, draw_comparison, draw_ungradable, draw_views
from mrgpu.results.rows import change_row
from mrgpu.review.decisions import CONVERTER, FORMAT
from mrgpu.review.review import Review, Reviews, chart_reviews, fingerprint, verdict

_NEVER = datetime.fromtimestamp(0, UTC)


def write_page(
    path: Path,
    run: RunRecord,
    eye: Eye,
    entries: Sequence[Entry],
    reviews: Reviews,
    comparison: Comparison | None,
) -> None:
    """Leaves a page alone that already shows the same, even if its photographs are now away."""
    digests = [entry.digest for entry in entries]
    change = comparison.change if comparison else None
    subject = (__version__, run.model_sha256, run.settings, eye, digests, reviews, change)
    stamp = hashlib.sha256(repr(CONVERTER.unstructure(subject)).encode()).hexdigest()
    if _has_stamp(path, stamp):
        return
    readable = [n for n, entry in enumerate(entries) if entry.finding.status != "error"]
    gone = {number for number in readable if not is_unchanged(entries[number])}
    compared = change if change and not change.reason else None
    earlier = comparison.earlier if comparison and compared else ()
    at_hand = not gone and all(is_unchanged(entry) for entry in earlier if entry.digest)
    views = list(draw_views(eye, gone))
    lesions = [lesion for chart in eye.charts for lesion in chart.lesions]
    problems = {each.path: each.reason for each in eye.unplaced}
    write_html(
        path,
        "eye.html",
        stamp=stamp if at_hand else "",
        run=run,
        eye=eye,
        entries=entries,
        result=wording.result_of(eye, entries),
        gone=gone,
        problems=problems,
        photographs=sorted(enumerate(entries), key=lambda p: p[1].finding.path not in problems),
        views=views,
        ungradable={
            number: draw_ungradable(entries[number])
            for number in readable
            if entries[number].finding.status == "ungradable" and number not in gone
        },
        change=change,
        changed=change_row(compared) if compared else None,
        change_picture=draw_comparison(compared) if compared and at_hand else "",
        zones=[find_zones(chart.landmarks) for chart in eye.charts],
        fovea_radius=FOVEA_RADIUS_DD,
        quadrants=QUADRANTS,
        faint=[s for s in eye.assessed if s not in eye.signs and any(s == x.kind for x in lesions)],
        graders=sorted({review.grader for review in reviews.values()} - {""}),
        searched=[wording.SIGN_NAMES[s] for s in eye.assessed if _is_searched(s, eye, reviews)],
        undecided=sum(verdict(lesion, reviews) == "undecided" for lesion in lesions),
        data={
            "format": FORMAT,
            "key": path.stem,
            "views": [
                {"chart": v.chart, "photographs": v.photographs, "box": v.box} for v in views
            ],
            "charts": [_chart_data(chart, entries, reviews) for chart in eye.charts],
        },
    )


def _has_stamp(path: Path, stamp: str) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return stamp.encode() in file.read(200)


def _is_searched(sign: str, eye: Eye, reviews: Reviews) -> bool:
    numbers = (field.photograph for chart in eye.charts for field in chart.fields)
    return all(number in reviews and sign in reviews[number].complete for number in numbers)


def _chart_data(chart: Chart, entries: Sequence[Entry], reviews: Reviews) -> dict[str, Any]:
    """What static/eye.js draws, and a review of each photograph for it to fill in."""
    own = chart_reviews(chart, reviews)
    fields = []
    for field in chart.fields:
        who = fingerprint(entries[field.photograph]), field.path, field.warp
        review = own.get(field.photograph) or Review(*who, "", _NEVER, (), (), (), None, None, ())
        fields.append(
            {
                "photograph": field.photograph,
                "outline": field.outline,
                "review": CONVERTER.unstructure(review),
            }
        )
    lesions = [_lesion_data(lesion, False, reviews) for lesion in _by_weight(chart.lesions)]
    lesions += [_lesion_data(lesion, True, reviews) for lesion in _by_weight(chart.candidates)]
    return {"landmarks": vars(chart.landmarks), "fields": fields, "lesions": lesions}


def _by_weight(lesions: Sequence[EyeLesion]) -> list[EyeLesion]:
    """Heaviest first, taking the kinds in turn, so that the few that print show every sign."""
    ordered = sorted(lesions, key=lambda lesion: -lesion.area_px * lesion.score)
    turns: dict[str, int] = {}

    def turn(lesion: EyeLesion) -> int:
        turns[lesion.kind] = turns.get(lesion.kind, 0) + 1
        return turns[lesion.kind]

    return sorted(ordered, key=turn)


def _lesion_data(lesion: EyeLesion, left_out: bool, reviews: Reviews) -> dict[str, Any]:
    return {
        "kind": lesion.kind,
        "name": wording.lesion_name(lesion),
        "facts": wording.lesion_facts(lesion),
        "outline": outline_of(polygon_of(lesion)),
        "sightings": lesion.sightings,
        "outvoted": left_out and verdict(lesion, reviews) == "undecided",
    }
