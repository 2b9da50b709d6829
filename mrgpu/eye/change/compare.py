"""One eye at two visits: which lesions are new, which persist and which have resolved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mrgpu.errors import MrgpuError
from mrgpu.eye.change.likeness import looks_unchanged
from mrgpu.eye.change.visit import Visit, place_visits
from mrgpu.eye.grading.overlap import Overlaps
from mrgpu.eye.grading.zones import locate
from mrgpu.eye.reading import Reading
from mrgpu.eye.registration.layout import Atlas
from mrgpu.eye.results import APART, Change, Eye, EyeLesion, LesionChange, Status, Unplaced
from mrgpu.eye.shapes import Grid

MIN_SHOWN = 0.5
"""The share of a lesion's place that each visit must show before the two are compared."""


def compare_eyes(
    before: Eye, after: Eye, field_degrees: float | None = None, threads: int = 1
) -> Change:
    """The change over the retina seen at both visits, or the reason that there is none to give."""
    change = Change(before.patient, before.eye or after.eye, before.visit, after.visit)
    for name, eye in (("earlier", before), ("later", after)):
        if eye.result == "ungradable" or not eye.charts:
            why = eye.reason or "no photograph of it could be graded"
            return replace(change, reason=f"the {name} visit is ungradable: {why}")
    fields = [field for eye in (before, after) for chart in eye.charts for field in chart.fields]
    try:
        atlas = Atlas({n: Reading.of(f, field_degrees) for n, f in enumerate(fields)}, threads)
        if atlas.failures:
            number, reason = next(iter(atlas.failures.items()))
            raise MrgpuError(f"{fields[number].path}: {reason}")
        visits = place_visits(before, after, atlas)
    except MrgpuError as error:
        return replace(change, reason=str(error))
    assessed = tuple(sign for sign in comparable_signs(before) if sign in comparable_signs(after))
    return replace(
        change,
        assessed=assessed,
        shared_da=_shared_area(visits) / (np.pi * visits[0].landmarks.disc_diameter_px ** 2 / 4),
        before=visits[0].fields,
        after=visits[1].fields,
        lesions=tuple(each for each in _follow(visits) if each.lesion.kind in assessed),
        left_out=(*_left_out(before, visits[0]), *_left_out(after, visits[1])),
    )


def comparable_signs(eye: Eye) -> tuple[str, ...]:
    """A sign that a grader entered and did not outline has no lesions to follow."""
    outlined = {lesion.kind for chart in eye.charts for lesion in chart.lesions}
    entered = set(eye.signs) - outlined if eye.reviewed else set()
    return tuple(sign for sign in eye.assessed if sign not in entered)


def _left_out(eye: Eye, visit: Visit) -> Iterator[Unplaced]:
    used, reasons = {f.path for f in visit.fields}, {u.path: u.reason for u in eye.unplaced}
    return (Unplaced(path, reasons.get(path, APART)) for path in eye.paths if path not in used)


def _shared_area(visits: Sequence[Visit]) -> float:
    grid = Grid.around(np.concatenate([field.outline for field in visits[0].fields]), 512)
    earlier, later = (grid.fill_regions(f.seen for f in visit.fields) for visit in visits)
    return float((earlier & later).sum() / grid.scale**2)


def _follow(visits: Sequence[Visit]) -> Iterator[LesionChange]:
    """Lesions that lie on one another, as when one splits or two join, are followed as one."""
    landmarks = visits[0].landmarks
    lesions = locate([lesion for visit in visits for lesion in visit.lesions], landmarks)
    when = [number for number, visit in enumerate(visits) for _ in visit.lesions]
    links = Overlaps(lesions, when, landmarks.disc_diameter_px)
    pairs = np.array([(a, b) for a in range(len(when)) for b in links[a]], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(lesions),) * 2)
    count, labels = connected_components(graph, directed=False)
    for label in range(count):
        members = np.flatnonzero(labels == label).tolist()
        shown = {i: visits[1 - when[i]].share_shown(lesions[i]) for i in members}
        areas: list[float | None] = [0.0, 0.0]
        for i in members:
            areas[when[i]] = (areas[when[i]] or 0) + (lesions[i].area_da or 0) * shown[i]
        chosen = max(members, key=lambda i: (when[i], lesions[i].area_px))
        lesion, here = lesions[chosen], when[chosen]
        status: Status = "persisting" if len(members) > 1 else _status_alone(lesion, visits, here)
        if status == "not_compared":
            areas[here] = lesion.area_da
        if len(members) == 1 and status in ("persisting", "not_compared"):
            areas[1 - here] = None
        yield LesionChange(status, lesion, *areas)


def _status_alone(lesion: EyeLesion, visits: Sequence[Visit], here: int) -> Status:
    """Of a lesion that is counted at only one visit."""
    outlined, other = visits[here], visits[1 - here]
    if min(visit.share_shown(lesion) for visit in visits) < MIN_SHOWN or other.only_at_rim(lesion):
        return "not_compared"
    if not looks_unchanged(lesion, outlined, other):
        return "new" if here else "resolved"
    # It cannot be said to persist in an eye that has no such sign.
    return "persisting" if any(x.kind == lesion.kind for x in other.lesions) else "not_compared"
