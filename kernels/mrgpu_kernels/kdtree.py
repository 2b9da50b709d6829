"""The index behind the exact vote: kd-trees over the reference rows' leading principal components.

Rotation keeps distances, and dropping components only shortens them, so whatever is too far in the
leading components is too far in all. The commonest class gets one tree, and the rest another.

A tree of n leaves is stored as a heap: node 1 is the root, node i has children 2i and 2i + 1, and
nodes n to 2n - 1 are leaves.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAF = 64
"""Rows in a leaf."""
DIMENSIONS = 16
"""Principal components that the trees hold."""
EMPTY = -1
"""The reference row of a leaf's unused slot."""

_SAMPLE = 50_000  # rows from which the components are estimated; any rotation is exact
_CHUNK = 1 << 16


@dataclass(frozen=True)
class Index:
    """Both trees, the common class's first, in flat arrays. A slot is `leaf * LEAF + position`."""

    center: NDArray[np.float64]
    axes: NDArray[np.float64]  # (DIMENSIONS, features), scaled so that projections fit float32
    scale: float
    trees: NDArray[np.int32]  # for each tree: its first node, its first leaf, its leaves
    boxes: NDArray[np.float32]  # (nodes, 2, DIMENSIONS): lower and upper corners
    projected: NDArray[np.float32]  # (leaves, DIMENSIONS, LEAF)
    points: NDArray[np.floating[Any]]  # (slots, features), as given
    rows: NDArray[np.int32]  # (slots,)
    classes: NDArray[np.int32]  # (slots,)
    common_class: int
    class_count: int
    size: int


def build_index(points: NDArray[np.floating[Any]], classes: NDArray[np.integer[Any]]) -> Index:
    """Index finite float32 or float64 `points`, whose `classes` are numbered from 0."""
    center, axes, scale = _principal_axes(points)
    projected = np.empty((len(points), DIMENSIONS), np.float32)
    for first in range(0, len(points), _CHUNK):
        projected[first : first + _CHUNK] = (points[first : first + _CHUNK] - center) @ axes.T
    sizes = np.bincount(classes)
    common = int(sizes.argmax())
    leaves = [_split(projected, np.flatnonzero(m)) for m in (classes == common, classes != common)]
    rows = np.concatenate(leaves)
    # An unused slot repeats its leaf's first row, which leaves the leaf's box as it is.
    filled = np.where(rows == EMPTY, rows[:, :1], rows)
    projected = np.ascontiguousarray(projected[filled].transpose(0, 2, 1))
    first, second = map(len, leaves)
    return Index(
        center=center,
        axes=axes,
        scale=scale,
        trees=np.array([[0, 0, first], [2 * first, first, second]], np.int32),
        boxes=np.concatenate([_boxes(part) for part in np.split(projected, [first])]),
        projected=projected,
        points=points[filled.ravel()],
        rows=rows.ravel(),
        classes=classes[filled.ravel()].astype(np.int32),
        common_class=common,
        class_count=len(sizes),
        size=len(points),
    )


def _principal_axes(points: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    sample = points[:: max(1, len(points) // _SAMPLE)].astype(np.float64)
    center = sample.mean(axis=0)
    scale = 1 / (float(points.max()) - float(points.min()) or 1)
    sample = (sample - center) * scale
    leading = np.linalg.eigh(sample.T @ sample).eigenvectors.T[::-1][:DIMENSIONS]
    axes = np.zeros((DIMENSIONS, points.shape[1]))
    axes[: len(leading)] = leading * scale
    return center, axes, scale


def _split(projected: NDArray[np.float32], members: NDArray[np.intp]) -> NDArray[np.int32]:
    """The rows of each leaf, (leaves, LEAF). Every leaf but one is full."""
    count = -(-len(members) // LEAF)
    under = np.ones(2 * count, np.intp)
    for node in range(count - 1, 0, -1):
        under[node] = under[2 * node] + under[2 * node + 1]
    leaves = np.full((count, LEAF), EMPTY, np.int32)
    pending = [(1, members)] if count else []
    while pending:
        node, rows = pending.pop()
        if node >= count:
            leaves[node - count, : len(rows)] = rows
            continue
        widest = projected[rows[:: max(1, len(rows) // 256)]].var(axis=0).argmax()
        cut = under[2 * node] * LEAF
        rows = rows[np.argpartition(projected[rows, widest], cut)]
        pending += [(2 * node, rows[:cut]), (2 * node + 1, rows[cut:])]
    return leaves


def _boxes(leaves: NDArray[np.float32]) -> NDArray[np.float32]:
    count = len(leaves)
    boxes = np.zeros((2 * count, 2, DIMENSIONS), np.float32)
    boxes[count:, 0], boxes[count:, 1] = leaves.min(axis=2), leaves.max(axis=2)
    while count > 1:
        first = (count + 1) // 2
        left, right = boxes[2 * first : 2 * count : 2], boxes[2 * first + 1 : 2 * count : 2]
        boxes[first:count, 0] = np.minimum(left[:, 0], right[:, 0])
        boxes[first:count, 1] = np.maximum(left[:, 1], right[:, 1])
        count = first
    return boxes
