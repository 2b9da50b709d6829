"""What a grader decided about one photograph, and what that does to its eye."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import cv2
import numpy as np

from mrgpu.core.finding import Outline
from mrgpu.core.identity import Entry
from mrgpu.eye.grading.review import revise_eye
from mrgpu.eye.results import Chart, Eye, EyeLesion, Point
from mrgpu.eye.shapes import outline_of
from mrgpu.eye.warp import Warp

Verdict = Literal["accepted", "rejected", "undecided"]


@dataclass(frozen=True)
class Mark:
    """A lesion that a grader outlined."""

    kind: str
    trait: str
    outline: Outline


@dataclass(frozen=True)
class Review:
    """The decisions on the photograph with that `fingerprint`. `path` only names it in messages.

    `accepted` and `rejected` index its finding's lesions. `complete` are the signs for which the
    grader looked over all of it. Points are in the frame that `warp` takes its pixels to, so they
    stay right when more photographs of the eye are screened and the mosaic changes.
    """

    fingerprint: str
    path: str
    warp: Warp
    grader: str
    changed: datetime
    accepted: tuple[int, ...]
    rejected: tuple[int, ...]
    added: tuple[Mark, ...]
    disc: Point | None
    fovea: Point | None
    complete: tuple[str, ...]

    @property
    def is_empty(self) -> bool:
        return not any(
            (self.accepted, self.rejected, self.added, self.disc, self.fovea, self.complete)
        )

    def in_frame(self, warp: Warp) -> "Review":
        """With its points in another frame. `Warp()` gives the photograph's own pixels."""
        if warp == self.warp:
            return self

        def move(points: Outline) -> Outline:
            return outline_of(warp.apply(self.warp.invert(points)))

        return replace(
            self,
            warp=warp,
            added=tuple(replace(mark, outline=move(mark.outline)) for mark in self.added),
            disc=move((self.disc,))[0] if self.disc else None,
            fovea=move((self.fovea,))[0] if self.fovea else None,
        )


Reviews = Mapping[int, Review]
"""By the number of the photograph within its eye."""


def fingerprint(entry: Entry) -> str:
    """Changes with the photograph's bytes, and with the lesions that a review refers to."""
    lesions = [(each.kind, round(each.x), round(each.y)) for each in entry.finding.lesions]
    return hashlib.sha256(f"{entry.digest}{lesions}".encode()).hexdigest()


def verdict(lesion: EyeLesion, reviews: Reviews) -> Verdict:
    """A lesion that the grader added has no sightings, and is accepted."""
    seen = [(reviews[number], index) for number, index in lesion.sightings if number in reviews]
    if not lesion.sightings or any(index in review.accepted for review, index in seen):
        return "accepted"
    return "rejected" if any(index in review.rejected for review, index in seen) else "undecided"


def chart_reviews(chart: Chart, reviews: Reviews) -> Reviews:
    """Those of the chart's photographs, in its frame."""
    reviewed = (field for field in chart.fields if field.photograph in reviews)
    return {field.photograph: reviews[field.photograph].in_frame(field.warp) for field in reviewed}


def regrade(eye: Eye, reviews: Reviews) -> Eye:
    """A sign is found if the grader confirmed it, and cleared if they rejected all of it."""
    charts, confirmed = [], set()
    for chart in eye.charts:
        charts.append(revised := _revise(chart, chart_reviews(chart, reviews)))
        confirmed |= {each.kind for each in revised.lesions if verdict(each, reviews) == "accepted"}
    return revise_eye(eye, charts, confirmed=confirmed)


def _revise(chart: Chart, reviews: Reviews) -> Chart:
    counted: list[EyeLesion] = []
    left_out: list[EyeLesion] = []
    for lesions, undecided in ((chart.lesions, counted), (chart.candidates, left_out)):
        groups = {"accepted": counted, "rejected": left_out, "undecided": undecided}
        for lesion in lesions:
            groups[verdict(lesion, reviews)].append(lesion)
    landmarks = chart.landmarks
    # Two copies of one file share a review, whose lesions must count once.
    distinct = {review.fingerprint: review for review in reviews.values()}
    for review in sorted(distinct.values(), key=lambda each: each.changed):
        counted.extend(map(_as_lesion, review.added))
        disc, fovea = review.disc or landmarks.disc, review.fovea or landmarks.fovea
        landmarks = replace(landmarks, disc=disc, fovea=fovea)
    return replace(
        chart,
        landmarks=landmarks,
        lesions=tuple(counted),
        candidates=tuple(replace(x, reason=x.reason or "rejected by a grader") for x in left_out),
    )


def _as_lesion(mark: Mark) -> EyeLesion:
    corners = np.array(mark.outline, np.float32)
    moments = cv2.moments(corners)
    area = moments["m00"]
    x, y = (moments["m10"] / area, moments["m01"] / area) if area else corners.mean(0).tolist()
    return EyeLesion(mark.kind, x, y, max(area, 1), 1.0, mark.trait, outline=mark.outline)
