"""Placing many photographs of one eye together."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path

from mrgpu.core.identity import Entry
from mrgpu.core.parallel import ordered_map
from mrgpu.errors import UngradableError, UnreadableImageError
from mrgpu.eye.grading.assessment import place
from mrgpu.eye.reading import Reading
from mrgpu.eye.registration.fitting import Match, align
from mrgpu.eye.registration.pairing import Keyframes, try_match
from mrgpu.eye.registration.sketch import Sketch, make_sketch
from mrgpu.eye.results import APART, Layout
from mrgpu.eye.warp import Warp

FEW_PHOTOGRAPHS = 16
"""Up to this many, every pair is tried. More are matched through keyframes."""

_Sketches = Iterator[tuple[int, Sketch]]
_Matches = dict[tuple[int, int], Match]


def lay_out(
    entries: Sequence[Entry], field_degrees: float | None = None, threads: int = 1
) -> Layout:
    """The layout of an eye's gradable photographs. Each is in a group, if only of its own."""
    files = {
        number: Reading.of(place(number, entry, Warp()), field_degrees)
        for number, entry in enumerate(entries)
        if entry.finding.status == "ok"
    }
    if len(files) < 2:
        return Layout(tuple(((number, Warp()),) for number in files))
    return Atlas(files, threads).layout()


class Atlas:
    """Numbered photographs: their `sketches` and `matches`, and the `failures` to read them."""

    def __init__(self, sources: Mapping[int, Reading], threads: int) -> None:
        self.numbers = list(sources)
        self.failures: dict[int, str] = {}
        self.sketches: dict[int, Sketch] = {}
        many = len(sources) > FEW_PHOTOGRAPHS
        match = self._match_keyframes if many else partial(self._match_all, threads=threads)
        self.matches = match(self._read(sources, threads, quick=many))

    def _read(self, sources: Mapping[int, Reading], threads: int, quick: bool) -> _Sketches:
        def sketch(number: int) -> Sketch | str:
            try:
                return make_sketch(sources[number].view(), quick)
            except (UngradableError, UnreadableImageError) as error:
                return str(error)

        for number, made in zip(sources, ordered_map(sketch, sources, threads), strict=True):
            if isinstance(made, str):
                self.failures[number] = made
            else:
                yield number, made

    def _match_all(self, sketches: _Sketches, threads: int) -> _Matches:
        self.sketches.update(sketches)
        pairs = list(combinations(self.sketches, 2))
        found = ordered_map(
            lambda pair: try_match(*(self.sketches[n] for n in pair)), pairs, threads
        )
        return {pair: match for pair, match in zip(pairs, found, strict=True) if match}

    def _match_keyframes(self, sketches: _Sketches) -> _Matches:
        keyframes = Keyframes()
        for number, sketch in sketches:
            is_keyframe = keyframes.add(number, sketch)
            self.sketches[number] = sketch if is_keyframe else sketch.without_features()
        keyframes.join_groups()
        return keyframes.matches

    def layout(self) -> Layout:
        """The largest group is the main one. Each is framed by its most central photograph."""
        row = {number: index for index, number in enumerate(self.numbers)}
        distances = np.zeros((len(row),) * 2)
        for (fixed, moving), match in self.matches.items():
            distances[row[fixed], row[moving]] = 1 + 1 / len(match.fixed)
        paths = shortest_path(distances, directed=False)
        remoteness = np.nan_to_num(paths, posinf=0).sum(1).round(9)
        count, labels = connected_components(distances, directed=False)
        groups = [[n for n in row if labels[row[n]] == label] for label in range(count)]
        groups.sort(key=lambda group: (-len(group), group[0] in self.failures))
        anchors = [min(group, key=lambda n: remoteness[row[n]]) for group in groups]
        return Layout(
            tuple(tuple(self.warps(*each).items()) for each in zip(groups, anchors, strict=True)),
            tuple((n, self.failures.get(n, APART)) for group in groups[1:] for n in group),
        )

    def warps(self, group: Sequence[int], anchor: int) -> dict[int, Warp]:
        """From each photograph of a connected group to the anchor, which comes first."""
        if len(group) == 1:
            return {anchor: Warp()}
        matches = {pair: match for pair, match in self.matches.items() if pair[0] in group}
        return align({n: self.sketches[n].unmoved() for n in group}, matches, anchor)
