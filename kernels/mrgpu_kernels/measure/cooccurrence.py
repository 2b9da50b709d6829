"""Texture features from the grey-level co-occurrence matrix of each labelled region.

The features are those of Haralick et al. (IEEE Trans Syst Man Cybern 3:610, 1973), Soh and
Tsatsoulis (IEEE Trans Geosci Remote Sens 37:780, 1999) and Clausi (Can J Remote Sens 28:45, 2002).
"""

import numpy as np

from mrgpu_kernels.measure.regions import Regions
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import own_part
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    exp,
    f32,
    helper,
    i32,
    kernel,
    lane_add,
    lanes,
    leader,
    log,
    rows,
    sqrt,
    workspace,
)

LEVELS = 8
TEXTURES = 22
(
    SECOND_MOMENT,
    ENERGY,
    ENTROPY,
    MAXIMUM_PROBABILITY,
    AUTOCORRELATION,
    VARIANCE,
    CORRELATION,
    INFORMATION_1,
    INFORMATION_2,
    SUM_AVERAGE,
    SUM_VARIANCE,
    SUM_ENTROPY,
    CLUSTER_SHADE,
    CLUSTER_PROMINENCE,
    DISSIMILARITY,
    CONTRAST,
    DIFFERENCE_VARIANCE,
    DIFFERENCE_ENTROPY,
    HOMOGENEITY,
    INVERSE_DIFFERENCE,
    NORMALIZED_HOMOGENEITY,
    NORMALIZED_INVERSE_DIFFERENCE,
) = range(TEXTURES)
"""The columns of `write_textures`."""

_SHIFT = 5  # from a byte to its level
_STRIDE = LEVELS + 1  # A spare column takes the pairs that leave the region, which saves a branch.
# After the pairs come the distributions of a level, of the difference of two, and of their sum.
_SINGLES = LEVELS * _STRIDE
_DIFFERENCES = _SINGLES + LEVELS
_SUMS = _DIFFERENCES + LEVELS
_COUNTS = _SUMS + 2 * LEVELS - 1


def write_textures(
    backend: Backend, labels: Array, regions: Regions, image: Array, out: Array, column: int
) -> None:
    """Set `out[r, column : column + TEXTURES]` from the uint8 image's pixels in region r.

    The 256 values fall into `LEVELS` even levels, numbered from 0. The matrix is symmetric, and
    pools the pairs of neighbors in all four directions that lie wholly in the region. Logarithms
    are natural. A region of one level has a correlation of 1, as in scikit-image. A lone pixel is
    paired with itself, and an empty region is 0 throughout.
    """
    words = backend.empty(image.shape, np.int32)
    counts = backend.empty((regions.count, _COUNTS), np.int32)
    backend.run(_pack_neighbors, image.shape[0], labels, image, words)
    flat = words.reshape(-1)
    backend.run(_textures, regions.count, regions.ends, regions.pixels, flat, counts, out, column)


@helper
def _level_in(labels: Array, image: Array, y: int, x: int, number: int) -> int:
    level = i32(i32(image[at(y), at(x)]) >> _SHIFT)
    return i32(level if labels[at(y), at(x)] == number else i32(LEVELS))


@helper
def _word(labels: Array, image: Array, y: int, x: int, left: int, right: int) -> int:
    """Four bits each for a pixel's level and those of its four later neighbors.

    Beyond the frame, `left` or `right` is `x` itself, and the label sought is one that none has.
    """
    below, own = min(y + 1, i32(image.shape[0]) - 1), labels[y, at(x)]
    lower = own if below != y else i32(-1)
    word = i32(image[y, at(x)]) >> _SHIFT
    word |= _level_in(labels, image, y, right, own if right != x else i32(-1)) << 4
    word |= _level_in(labels, image, below, left, lower if left != x else i32(-1)) << 8
    word |= _level_in(labels, image, below, x, lower) << 12
    word |= _level_in(labels, image, below, right, lower if right != x else i32(-1)) << 16
    return i32(word)


@kernel
def _pack_neighbors(start: int, stop: int, labels: Array, image: Array, words: Array) -> None:
    last = i32(image.shape[1]) - 1
    for y in rows(start, stop):
        for x in lanes(last - 1):
            words[y, at(x + 1)] = _word(labels, image, y, x + 1, x, x + 2)
        if leader():
            words[y, 0] = _word(labels, image, y, 0, 0, min(1, last))
            words[y, last] = _word(labels, image, y, last, max(last - 1, 0), last)


@helper
def _count(counts: Array, word: int, times: int) -> None:
    for n in range(1, 5):
        lane_add(counts, at((word & 15) * _STRIDE + ((word >> (4 * n)) & 15)), i32(times))


@helper
def _pairs(counts: Array, i: int, j: int) -> int:
    return i32(counts[at(i * _STRIDE + j)] + counts[at(j * _STRIDE + i)])


@helper
def _surprise(p: float) -> float:
    return f32(-p * log(p) if p > f32(0) else f32(0))


@helper
def _entropy(counts: Array, first: int, size: int, total: float) -> float:
    entropy = f32(0)
    for k in range(size):
        entropy += _surprise(f32(counts[at(first + k)]) / total)
    return entropy


@helper
def _moment(counts: Array, first: int, size: int, total: float, center: float, order: int) -> float:
    moment = f32(0)
    for k in range(size):
        term = f32(counts[at(first + k)])
        for _ in range(order):
            term *= f32(k) - center
        moment += term
    return moment / total


@helper
def _write_cells(counts: Array, total: float, row: Array, column: int) -> None:
    """Also adds each cell to the three distributions."""
    for i in range(LEVELS):
        for j in range(LEVELS):
            pairs = _pairs(counts, i, j)
            if pairs != 0:
                counts[at(_SINGLES + i)] += pairs
                counts[at(_DIFFERENCES + max(i - j, j - i))] += pairs
                counts[at(_SUMS + i + j)] += pairs
                p, gap = f32(pairs) / total, f32(max(i - j, j - i))
                share = gap / f32(LEVELS)
                row[column + SECOND_MOMENT] += p * p
                row[column + ENTROPY] += _surprise(p)
                row[column + MAXIMUM_PROBABILITY] = max(row[column + MAXIMUM_PROBABILITY], p)
                row[column + AUTOCORRELATION] += p * f32(i * j)
                row[column + HOMOGENEITY] += p / (f32(1) + gap * gap)
                row[column + INVERSE_DIFFERENCE] += p / (f32(1) + gap)
                row[column + NORMALIZED_HOMOGENEITY] += p / (f32(1) + share * share)
                row[column + NORMALIZED_INVERSE_DIFFERENCE] += p / (f32(1) + share)
    row[column + ENERGY] = sqrt(row[column + SECOND_MOMENT])


@helper
def _write_distributions(counts: Array, total: float, row: Array, column: int) -> None:
    sums = 2 * LEVELS - 1
    average = _moment(counts, _SUMS, sums, total, f32(0), 1)
    row[column + SUM_AVERAGE] = average
    row[column + SUM_VARIANCE] = _moment(counts, _SUMS, sums, total, average, 2)
    row[column + CLUSTER_SHADE] = _moment(counts, _SUMS, sums, total, average, 3)
    row[column + CLUSTER_PROMINENCE] = _moment(counts, _SUMS, sums, total, average, 4)
    row[column + SUM_ENTROPY] = _entropy(counts, _SUMS, sums, total)

    gap = _moment(counts, _DIFFERENCES, LEVELS, total, f32(0), 1)
    contrast = _moment(counts, _DIFFERENCES, LEVELS, total, f32(0), 2)
    row[column + DISSIMILARITY] = gap
    row[column + CONTRAST] = contrast
    row[column + DIFFERENCE_VARIANCE] = _moment(counts, _DIFFERENCES, LEVELS, total, gap, 2)
    row[column + DIFFERENCE_ENTROPY] = _entropy(counts, _DIFFERENCES, LEVELS, total)

    variance = _moment(counts, _SINGLES, LEVELS, total, f32(0.5) * average, 2)
    single = _entropy(counts, _SINGLES, LEVELS, total)
    row[column + VARIANCE] = variance
    row[column + CORRELATION] = f32(1)
    if single > f32(0):
        # In a symmetric matrix, Haralick's HXY1 and HXY2 are both twice the entropy of a level.
        mutual = max(single + single - row[column + ENTROPY], f32(0))
        row[column + CORRELATION] = f32(1) - contrast / (variance + variance)
        row[column + INFORMATION_1] = -mutual / single
        row[column + INFORMATION_2] = sqrt(f32(1) - exp(f32(-2) * mutual))


@kernel
def _textures(
    start: int,
    stop: int,
    ends: Array,
    pixels: Array,
    words: Array,
    tables: Array,
    out: Array,
    column: int,
) -> None:
    for r in rows(start, stop):
        row, counts = out[r], tables[workspace(start, r)]
        origin, size = ends[r], ends[r + 1] - ends[r]
        for c in lanes(TEXTURES):
            row[column + c] = f32(0)
        if size == 0:
            continue
        for c in lanes(_COUNTS):
            counts[c] = i32(0)
        barrier()
        # Most pixels are like the one before, and adding to one count again and again is slow.
        first, end = own_part(size)
        word, run = words[at(pixels[origin + min(first, size - 1)])], i32(0)
        for k in range(origin + first, origin + end):
            following = words[at(pixels[at(k)])]
            if following != word:
                _count(counts, word, run)
                word, run = following, i32(0)
            run += i32(1)
        if run > 0:
            _count(counts, word, run)
        barrier()
        if leader():
            pairs = i32(4 * size)
            for i in range(LEVELS):
                pairs -= counts[i * _STRIDE + LEVELS]
            if pairs == 0:
                counts[at((word & 15) * (_STRIDE + 1))] = i32(1)
            total = f32(2 * max(pairs, 1))
            _write_cells(counts, total, row, column)
            _write_distributions(counts, total, row, column)
