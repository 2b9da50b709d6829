import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.feature import graycomatrix, graycoprops

from mrgpu_kernels.measure import cooccurrence as names
from mrgpu_kernels.measure.cooccurrence import LEVELS, TEXTURES, write_textures
from mrgpu_kernels.measure.regions import group

SCIKIT_IMAGE = {
    names.SECOND_MOMENT: "ASM",
    names.ENERGY: "energy",
    names.ENTROPY: "entropy",
    names.VARIANCE: "variance",
    names.CORRELATION: "correlation",
    names.DISSIMILARITY: "dissimilarity",
    names.CONTRAST: "contrast",
    names.HOMOGENEITY: "homogeneity",
}


def textures(backend, labels, image, count):
    labels = backend.upload(np.ascontiguousarray(labels, np.int32))
    image = backend.upload(np.ascontiguousarray(image, np.uint8))
    out = backend.upload(np.full((count, TEXTURES + 2), 7, np.float32))
    write_textures(backend, labels, group(backend, labels, count), image, out, 1)
    table = backend.download(out)
    assert (table[:, [0, -1]] == 7).all()
    return table[:, 1:-1]


def pooled_matrix(image, inside):
    """scikit-image's matrix, with the pixels outside the region on a level that is then dropped."""
    levels = np.where(inside, image // 32, LEVELS)
    matrices = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, LEVELS + 1, symmetric=True)
    pooled = matrices[:LEVELS, :LEVELS].sum(axis=(2, 3))
    return pooled / pooled.sum()


def by_definition(p):
    """The features that scikit-image lacks, as their papers write them."""
    i, j = np.indices(p.shape)
    gap, total = abs(i - j), i + j
    sums, gaps = np.bincount(total.ravel(), p.ravel()), np.bincount(gap.ravel(), p.ravel())
    independent = np.outer(p.sum(1), p.sum(0))
    hxy, hx = stats.entropy(p.ravel()), stats.entropy(p.sum(1))
    hxy1 = -(p[p > 0] * np.log(independent[p > 0])).sum()
    hxy2 = stats.entropy(independent.ravel())
    cluster = total - (i * p).sum() - (j * p).sum()
    return {
        names.MAXIMUM_PROBABILITY: p.max(),
        names.AUTOCORRELATION: (i * j * p).sum(),
        names.INFORMATION_1: (hxy - hxy1) / hx,
        names.INFORMATION_2: np.sqrt(1 - np.exp(-2 * (hxy2 - hxy))),
        names.SUM_AVERAGE: np.arange(len(sums)) @ sums,
        names.SUM_VARIANCE: np.cov(np.arange(len(sums)), aweights=sums, ddof=0),
        names.SUM_ENTROPY: stats.entropy(sums),
        names.CLUSTER_SHADE: (cluster**3 * p).sum(),
        names.CLUSTER_PROMINENCE: (cluster**4 * p).sum(),
        names.DIFFERENCE_VARIANCE: np.cov(np.arange(len(gaps)), aweights=gaps, ddof=0),
        names.DIFFERENCE_ENTROPY: stats.entropy(gaps),
        names.INVERSE_DIFFERENCE: (p / (1 + gap)).sum(),
        names.NORMALIZED_HOMOGENEITY: (p / (1 + gap**2 / LEVELS**2)).sum(),
        names.NORMALIZED_INVERSE_DIFFERENCE: (p / (1 + gap / LEVELS)).sum(),
    }


@pytest.mark.parametrize("shape", [(37, 45), (1, 90), (90, 1), (50, 2)])
@pytest.mark.parametrize("sigma", [0, 1.5])
def test_agrees_with_scikit_image_and_the_definitions(backend, shape, sigma):
    rng = np.random.default_rng(0)
    ranks = stats.rankdata(ndimage.gaussian_filter(rng.random(shape), sigma)).reshape(shape)
    image = (ranks * 255 / ranks.size).astype(np.uint8)
    blotches = ndimage.gaussian_filter(rng.random(shape), 3)
    labels = np.digitize(blotches, np.quantile(blotches, [0.1, 0.4, 0.7]))
    for number, found in enumerate(textures(backend, labels, image, 3), 1):
        p = pooled_matrix(image, labels == number)
        expected = by_definition(p)
        expected |= {c: graycoprops(p[..., None, None], n).item() for c, n in SCIKIT_IMAGE.items()}
        np.testing.assert_allclose(found, [expected[c] for c in range(TEXTURES)], 1e-4, 1e-4)


def test_a_worked_example(backend):
    """The matrices of the four directions add up to 84 pairs: 16, 12, 12 and 2 on the diagonal,
    4, 6 and 5 one step from it, and 6 and 0 two steps from it."""
    levels = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    (found,) = textures(backend, np.ones((4, 4)), 32 * levels, 1)
    assert found[names.MAXIMUM_PROBABILITY] == pytest.approx(16 / 84)
    assert found[names.CONTRAST] == pytest.approx(2 * (4 + 5 + 6 + 4 * 6) / 84)
    squares = 16**2 + 12**2 + 12**2 + 2**2 + 2 * (4**2 + 5**2 + 6**2 + 6**2)
    assert found[names.SECOND_MOMENT] == pytest.approx(squares / 84**2)


def test_even_lone_and_empty_regions(backend):
    even, lone, empty = textures(backend, [[1, 1, 2], [1, 1, 1]], np.full((2, 3), 3 * 32), 3)
    expected = np.zeros(TEXTURES)
    expected[[names.SECOND_MOMENT, names.ENERGY, names.MAXIMUM_PROBABILITY, names.CORRELATION]] = 1
    expected[names.HOMOGENEITY :] = 1
    expected[[names.AUTOCORRELATION, names.SUM_AVERAGE]] = 9, 6
    np.testing.assert_array_equal([even, lone, empty], [expected, expected, 0 * expected])
