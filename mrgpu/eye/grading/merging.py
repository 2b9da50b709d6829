"""From the lesions of overlapping photographs to the lesions of a retina."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from mrgpu.eye.grading.overlap import TOLERANCE_DD, Overlaps
from mrgpu.eye.results import EyeLesion, Placement
from mrgpu.eye.shapes import Grid, depth, polygon_of, region_of, trace

Sighting = tuple[int, int]

OUTVOTED = "outvoted by other views"
RIM_DD = 0.1
"""A photograph says nothing against a lesion this close to its dim, blurred edge."""
SPECK_DD = 0.08
"""Most false lesions are smaller across than this, so such a one loses a tied vote."""
MAX_AREA_RATIO = 10
"""A faint outline with more times the area of a counted one, such as a sheet, is another lesion."""


def merge(
    seen: Sequence[EyeLesion],
    odds: Sequence[float],
    fields: Sequence[Placement],
    disc_diameter: float,
) -> tuple[tuple[EyeLesion, ...], dict[Sighting, float]]:
    """Join single sightings, given with their `odds` in the frame of the `fields`, into lesions.

    The largest counted outline stands for a lesion. It is `OUTVOTED` unless at least half of the
    photographs that show its place found it, however faintly. Also returns the share of each
    sighting's evidence, from 0 to 1, that the views support.
    """
    if len(fields) == 1:
        return tuple(seen), {lesion.sightings[0]: 1.0 for lesion in seen}
    views = _Views(seen, fields, disc_diameter)
    lesions, support = [], {}
    free = set(range(len(seen)))
    for first in sorted(free, key=lambda i: (not seen[i].counted, -seen[i].area_px)):
        if first not in free:
            continue
        members = views.same_as(first)
        limit = MAX_AREA_RATIO * seen[first].area_px
        own = [i for i in members & free if seen[i].counted or seen[i].area_px <= limit]
        own.sort(key=lambda i: (i != first, i))
        free.difference_update(own)
        lesion = views.joined(first, own)
        evidence = views.evidence(first, members, odds)
        is_speck = lesion.area_px < np.pi * (SPECK_DD * disc_diameter / 2) ** 2
        agreed = _agreed(evidence.values(), is_speck)
        for i in own:
            here = evidence[views.of[i]]
            support[seen[i].sightings[0]] = min(1.0, agreed / here) if here else 0.0
        lesions.append(
            replace(
                lesion,
                sightings=tuple(seen[i].sightings[0] for i in own),
                views=len(evidence),
                reason=lesion.reason if agreed else OUTVOTED,
            )
        )
    return tuple(lesions), support


def _agreed(evidence: Collection[float], is_speck: bool) -> float:
    """The odds that the views of one place agree on: their median.

    Any sighting is worth at least half of the clearest, so that a faint one supports it.
    """
    if is_speck and 2 * np.count_nonzero(list(evidence)) == len(evidence):
        return 0.0
    least = max(evidence) / 2
    return median(odds and max(odds, least) for odds in evidence)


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
        self.overlaps = Overlaps(seen, self.of, disc_diameter)
        self.cut = [self._is_cut(lesion, p) for lesion, p in zip(seen, self.of, strict=True)]

    def same_as(self, first: int) -> set[int]:
        """A lesion that runs out of one field is followed from field to field."""
        others, pending = np.arange(len(self.seen)) != first, [first]
        while pending:
            more = list(self.overlaps.among(pending.pop(), others))
            others[more] = False
            pending += [i for i in more if self.cut[first] and self.cut[i]]
        return set(np.flatnonzero(~others).tolist())

    def evidence(
        self, first: int, members: Collection[int], odds: Sequence[float]
    ) -> dict[int, float]:
        """The lesion's odds in each photograph that shows the place, be it 0."""
        lesion, rim = self.seen[first], RIM_DD * self.disc_diameter
        evidence = {
            p: 0.0
            for p, edge in self.edges.items()
            if depth(edge, lesion.x, lesion.y) > rim
            and sum(depth(lit, lesion.x, lesion.y) > 0 for lit in self.lit[p]) % 2
        }
        for i in members:
            evidence[self.of[i]] = evidence.get(self.of[i], 0) + odds[i]
        if not self.cut[first]:
            # A view that cuts the lesion agrees with it, whatever part it shows.
            evidence |= {self.of[i]: evidence[self.of[first]] for i in members if self.cut[i]}
        return evidence

    def joined(self, first: int, members: Collection[int]) -> EyeLesion:
        parts = [self.seen[i] for i in sorted(members, key=lambda i: i != first)]
        parts = [part for part in parts if part.counted] or parts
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
    grid = Grid.around(np.concatenate([polygon_of(part) for part in parts]), 256)
    masks = np.array([grid.fill_regions([region_of(part)]) for part in parts])
    union = masks.max(0)
    # Scaled by the parts' own areas, which are more exact than their outlines.
    area = sum(part.area_px for part in parts) * float(union.sum() / masks.sum())
    x, y = grid.to_frame(np.argwhere(union).mean(0)[::-1]).tolist()
    outline, *holes = trace(union, grid)
    return replace(lesion, x=x, y=y, area_px=area, outline=outline, holes=tuple(holes))
