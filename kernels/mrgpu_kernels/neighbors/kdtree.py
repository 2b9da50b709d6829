"""The index behind the exact vote: kd-trees over a short sketch of each reference row.

A sketch is the row's leading principal components, and then the length of the rest. Rotation keeps
distances, so two rows are at least as far apart as their sketches: that far if the rests point the
same way. They are farthest if the rests point opposite ways, which adds 4 times the product of
those lengths to the squared distance.

A search mostly waits for memory, so a leaf holds each number of a sketch in one byte. That moves
the sketch by no more than the leaf's error, which both limits allow for.

The commonest class gets one tree, and the others another. Only two levels of a tree are kept,
leaves and groups of leaves, so that many boxes are tested at once. A node's left child holds a
power of two of leaves, and so the numbers of near groups differ only in their low bits.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.runtime.aligned import aligned

LEAF = 64
"""Rows in a leaf."""
GROUP = 32
"""Leaves in a group."""
SKETCH = 16
"""Numbers in a sketch."""
BOXED = 12
"""How many of them, from the first, the boxes bound."""
STEP, ERROR = SKETCH, SKETCH + 1
"""A leaf's grid is its lowest corner, and then these: the size of a step, and the leaf's error."""

_SAMPLE = 50_000  # rows from which the components are estimated; any rotation is exact
_CHUNK = 1 << 12
_GROUP_SLOTS = GROUP * LEAF


@dataclass(frozen=True)
class Index:
    """Both trees, the common class's first. Slot `leaf * LEAF + position` holds one row.

    Each tree fills whole groups. Boxes are (lower and upper corner, BOXED, boxes), and that of an
    unused leaf is infinitely far from everything.
    """

    center: NDArray[np.float64]
    axes: NDArray[np.float64]  # (SKETCH - 1, features), times `scale`
    scale: float  # makes sketches fit float32
    trees: NDArray[np.int32]  # for each tree: its first group, its groups, the end of its slots
    group_boxes: NDArray[np.float32]
    leaf_boxes: NDArray[np.float32]  # for each group
    grids: NDArray[np.float32]  # (leaves, SKETCH + 2)
    codes: NDArray[np.int32]  # (leaves, SKETCH / 4 * LEAF), with 4 numbers of a sketch in each
    rows: NDArray[np.int32]  # (slots,)
    points: NDArray[np.floating[Any]]  # the caller's array itself
    classes: NDArray[np.int32]  # the common class, and then that of each slot of the second tree
    class_count: int


def build_index(points: NDArray[np.floating[Any]], classes: NDArray[np.integer[Any]]) -> Index:
    """Index finite float32 or float64 `points`, whose `classes` are numbered from 0."""
    center, axes, scale = _principal_axes(points)
    by_row = np.empty((len(points), SKETCH), np.float32)
    for first in range(0, len(points), _CHUNK):
        by_row[first : first + _CHUNK] = _sketch(
            points[first : first + _CHUNK] - center, axes, scale
        )
    sizes = np.bincount(classes)
    common = int(sizes.argmax())
    members = [_sort(by_row, np.flatnonzero(m)) for m in (classes == common, classes != common)]
    # Unused slots repeat the last row, which leaves its leaf's box as it is.
    padded = [np.append(m, m[-1:].repeat(-len(m) % _GROUP_SLOTS)) for m in members]
    rows = np.concatenate(padded, dtype=np.int32)
    first, second = (len(part) // _GROUP_SLOTS for part in padded)
    trees = np.array(
        [[0, first, len(members[0])], [first, second, len(padded[0]) + len(members[1])]], np.int32
    )
    codes = aligned((len(rows) // LEAF, SKETCH // 4, LEAF), np.int32)
    grids = np.empty((len(codes), SKETCH + 2), np.float32)
    corners = np.empty((len(codes), 2, SKETCH), np.float32)
    for group, slots in enumerate(rows.reshape(-1, GROUP, LEAF)):
        leaves, sketches = slice(group * GROUP, (group + 1) * GROUP), by_row[slots.T]
        corners[leaves, 0], corners[leaves, 1] = sketches.min(axis=0), sketches.max(axis=0)
        grids[leaves], codes[leaves] = _encode(sketches, corners[leaves])
    boxes = _leaf_boxes(corners[:, :, :BOXED], trees)
    return Index(
        center=center,
        axes=axes,
        scale=scale,
        trees=trees,
        group_boxes=np.array([boxes[:, 0].min(axis=2).T, boxes[:, 1].max(axis=2).T], order="C"),
        leaf_boxes=boxes,
        grids=grids,
        codes=codes.reshape(len(codes), -1),  # so that strides are constants
        rows=rows,
        points=points,
        classes=np.append(common, classes[padded[1]]).astype(np.int32),
        class_count=len(sizes),
    )


def _principal_axes(points: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    sample = points[:: max(1, len(points) // _SAMPLE)].astype(np.float64)
    center = sample.mean(axis=0)
    scale = 1 / (float(points.max()) - float(points.min()) or 1)
    sample = (sample - center) * scale
    leading = np.linalg.eigh(sample.T @ sample).eigenvectors.T[::-1][: SKETCH - 1]
    axes = np.zeros((SKETCH - 1, points.shape[1]))
    axes[: len(leading)] = leading * scale
    return center, axes, scale


def _sketch(centered: NDArray[Any], axes: NDArray[np.float64], scale: float) -> NDArray[Any]:
    leading, whole = centered @ axes.T, centered * scale
    rest = np.vecdot(whole, whole) - np.vecdot(leading, leading)
    return np.column_stack([leading, np.sqrt(rest.clip(0))])


def _sort(sketches: NDArray[np.float32], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Put `rows` in the order of their tree's leaves, in place."""
    pending = [rows]
    while pending:
        node = pending.pop()
        if len(node) > LEAF:
            widest = sketches[node[:: max(1, len(node) // 256)], :BOXED].var(axis=0).argmax()
            cut = LEAF * 2 ** (((len(node) - 1) // LEAF).bit_length() - 1)
            node[:] = node[np.argpartition(sketches[node, widest], cut)]
            pending += [node[:cut], node[cut:]]
    return rows


def _encode(
    sketches: NDArray[np.float32], corners: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """The grids and codes of leaves, whose sketches are (LEAF, leaves, SKETCH)."""
    lowest = corners[:, 0]
    step = np.maximum((corners[:, 1] - lowest).max(axis=1) / 255, np.float32(1e-20))
    exact = (sketches - lowest) / step[:, None]
    levels = np.rint(exact)
    # A hundredth of a step more covers the float32 rounding here and in a search.
    error = step * (np.sqrt(np.vecdot(levels - exact, levels - exact).max(axis=0)) + 0.01)
    codes = levels.astype(np.uint8).view("<i4").transpose(1, 2, 0)
    return np.column_stack([lowest, step, error]), codes


def _leaf_boxes(corners: NDArray[np.float32], trees: NDArray[np.int32]) -> NDArray[np.float32]:
    for first, groups, end in trees:
        corners[-(-end // LEAF) : (first + groups) * GROUP] = [[np.inf], [-np.inf]]
    boxes = aligned((len(corners) // GROUP, 2, BOXED, GROUP), np.float32)
    boxes[:] = corners.reshape(-1, GROUP, 2, BOXED).transpose(0, 2, 3, 1)
    return boxes
