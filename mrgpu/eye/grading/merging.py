"""From the lesions of overlapping photographs to the lesions of a retina."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from mrgpu.eye.grading.overlap import TOLERANCE_DD, overlapping
from mrgpu.eye.results import EyeLesion, Placement
from mrgpu.eye.shapes import Grid, depth, outline_of, polygon_of
from mrgpu.eye.warp import Points

Sighting = tuple[int, int]

RIM_DD = 0.1
"""A photograph says nothing against a lesion this close to its dim, blurred edge."""
SPECK_DD = 0.08
"""Most false lesions are smaller across than this, so such a one loses a tied vote."""


@dataclass(frozen=True)
class Merged:
    """`support` is, for each sighting, how much of its evidence the views agree on, from 0 to 1."""

    lesions: tuple[EyeLesion, ...]
    outvoted: tuple[EyeLesion, ...]
    support: Mapping[Sighting, float]


def merge(
    seen: Sequence[EyeLesion],
    odds: Sequence[float],
    fields: Sequence[Placement],
    disc_diameter: float,
) -> Merged:
    """Join single sightings, given with their `odds` in the frame of the `fields`, into lesions.

    The largest outline of a lesion stands for it. It counts if at least half of the photographs
    that show its place found it, and a speck only if more than half did.
    """
    if len(fields) == 1:
        return Merged(tuple(seen), (), {lesion.sightings[0]: 1.0 for lesion in seen})
    views = _Views(seen, fields, disc_diameter)
    counted: list[EyeLesion] = []
    outvoted: list[EyeLesion] = []
    support = {}
    free = set(range(len(seen)))
    for first in sorted(free, key=lambda i: -seen[i].area_px):
        if first not in free:
            continue
        members = views.same_as(first)
        own = sorted(free.intersection(members), key=lambda i: i != first)
        free.difference_update(own)
        lesion = replace(
            views.joined(first, members), sightings=tuple(seen[i].sightings[0] for i in own)
        )
        masses = views.masses(first, members, odds)
        is_speck = lesion.area_px < np.pi * (SPECK_DD * disc_diameter / 2) ** 2
        tied = 2 * list(masses.values()).count(0) == len(masses)
        agreed = 0 if is_speck and tied else median(masses.values())
        for i in own:
            support[seen[i].sightings[0]] = min(1, agreed / masses[views.of[i]])
        (counted if agreed > 0 else outvoted).append(replace(lesion, views=len(masses)))
    return Merged(tuple(counted), tuple(outvoted), support)


class _Views:
    """Sightings by index, with the photograph that each is `of`."""

    def __init__(
        self, seen: Sequence[EyeLesion], fields: Sequence[Placement], disc_diameter: float
    ) -> None:
        self.seen = seen
        self.disc_diameter = disc_diameter
        self.of = [lesion.sightings[0][0] for lesion in seen]
        self.edges = {field.photograph: np.array(field.outline, np.float32) for field in fields}
        self.lit = {f.photograph: [np.array(e, np.float32) for e in f.seen] for f in fields}
        self.links = overlapping(seen, self.of, disc_diameter)
        self.cut = [self._is_cut(lesion, p) for lesion, p in zip(seen, self.of, strict=True)]

    def same_as(self, first: int) -> set[int]:
        """A lesion that runs out of one field is followed from field to field."""
        members, pending = {first}, [first]
        while pending:
            more = self.links[pending.pop()] - members
            members |= more
            pending += [i for i in more if self.cut[first] and self.cut[i]]
        return members

    def masses(
        self, first: int, members: Collection[int], odds: Sequence[float]
    ) -> dict[int, float]:
        """The lesion's odds in each photograph that shows the place, be it 0."""
        lesion, rim = self.seen[first], RIM_DD * self.disc_diameter
        masses = {
            p: 0.0
            for p, edge in self.edges.items()
            if depth(edge, lesion.x, lesion.y) > rim
            and sum(depth(lit, lesion.x, lesion.y) > 0 for lit in self.lit[p]) % 2
        }
        for i in members:
            masses[self.of[i]] = masses.get(self.of[i], 0) + odds[i]
        if not self.cut[first]:
            # A view that cuts the lesion agrees with it, whatever part it shows.
            masses |= {self.of[i]: masses[self.of[first]] for i in members if self.cut[i]}
        return masses

    def joined(self, first: int, members: Collection[int]) -> EyeLesion:
        parts = [self.seen[i] for i in sorted(members, key=lambda i: i != first)]
        # The commonest trait, and on a tie that of the largest outline.
        lesion = replace(parts[0], trait=Counter(p.trait for p in parts).most_common(1)[0][0])
        return _united(lesion, parts) if self.cut[first] and len(parts) > 1 else lesion

    def _is_cut(self, lesion: EyeLesion, photograph: int) -> bool:
        edge, polygon = self.edges[photograph], polygon_of(lesion)
        margin = TOLERANCE_DD * self.disc_diameter
        reach = np.hypot(*(polygon - (lesion.x, lesion.y)).T).max()
        if depth(edge, lesion.x, lesion.y) > reach + margin:
            return False
        return any(depth(edge, x, y) < margin for x, y in polygon)


def _united(lesion: EyeLesion, parts: Sequence[EyeLesion]) -> EyeLesion:
    polygons: list[Points] = [polygon_of(part) for part in parts]
    grid = Grid.around(np.concatenate(polygons), 256)
    masks = np.array([grid.fill([polygon]) for polygon in polygons])
    union = masks.max(0)
    # Scaled by the parts' own areas, because outlines leave out holes.
    area = sum(part.area_px for part in parts) * float(union.sum() / masks.sum())
    x, y = grid.to_frame(np.argwhere(union).mean(0)[::-1]).tolist()
    contours = cv2.findContours(union, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    corners = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 1, True)[:, 0]
    return replace(lesion, x=x, y=y, area_px=area, outline=outline_of(grid.to_frame(corners)))
