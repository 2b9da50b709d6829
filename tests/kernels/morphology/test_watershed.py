import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from skimage import segmentation

from mrgpu_kernels.morphology.watershed import SCRAMBLE, watershed


def grow(backend, relief, markers, mask=None, rounds=0):
    mask = np.ones(relief.shape) if mask is None else mask
    planes = zip((relief, markers, mask), (np.uint16, np.int32, np.uint8), strict=True)
    arrays = [backend.upload(np.array(plane, dtype, order="C")) for plane, dtype in planes]
    return backend.download(watershed(backend, *arrays, rounds))


def spanning_forest(relief, markers, mask):
    """SciPy's minimum spanning tree, with every marker tied to one extra node, less that node."""
    size, level, seeds = relief.size, relief.ravel(), (markers * mask).ravel()
    pixels = np.arange(size).reshape(relief.shape)
    p = np.concatenate([pixels[:, :-1].ravel(), pixels[:-1].ravel()])
    q = np.concatenate([pixels[:, 1:].ravel(), pixels[1:].ravel()])
    index = 2 * p + (np.arange(len(p)) >= pixels[:, 1:].size)
    inside = mask.ravel()[p] & mask.ravel()[q]
    p, q, index = p[inside], q[inside], index[inside]
    low, high = np.minimum(level[p], level[q]), np.maximum(level[p], level[q])
    ranks = np.lexsort((index * SCRAMBLE % 2**31, low, high)).argsort() + 2.0
    roots = np.flatnonzero(seeds)
    ends = np.append(p, roots), np.append(q, np.full(len(roots), size))
    graph = sparse.csr_array((np.append(ranks, np.ones(len(roots))), ends), shape=(size + 1,) * 2)
    forest = csgraph.minimum_spanning_tree(graph)[:size, :size]
    count, tree = csgraph.connected_components(forest, directed=False)
    names = np.zeros(count, int)
    names[tree[roots]] = seeds[roots]
    return names[tree].reshape(relief.shape)


def scatter(rng, shape, count):
    markers = np.zeros(shape, int)
    markers.flat[rng.integers(0, markers.size, count)] = np.arange(1, count + 1)
    return markers


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (2, 2), (24, 37), (4, 700)])
@pytest.mark.parametrize("levels", [1, 3, 65536])
@pytest.mark.parametrize("covered", [0.65, 1])
def test_watershed_is_the_minimum_spanning_forest(backend, shape, levels, covered):
    rng = np.random.default_rng(levels)
    relief = rng.integers(0, levels, shape)
    # Some markers touch, some have several pixels, and some are outside the mask.
    markers = np.maximum(scatter(rng, shape, 9), ndimage.grey_dilation(scatter(rng, shape, 3), 2))
    mask = rng.random(shape) < covered
    expected = spanning_forest(relief, markers, mask)
    for rounds in (0, 2):
        np.testing.assert_array_equal(grow(backend, relief, markers, mask, rounds), expected)


def test_a_mask_of_a_few_islands_gives_the_same_forest(backend):
    rng = np.random.default_rng(0)
    mask = ndimage.grey_dilation(scatter(rng, (40, 330), 12), (7, 30)) > 0
    relief, markers = rng.integers(0, 50, mask.shape), scatter(rng, mask.shape, 90)
    expected = spanning_forest(relief, markers, mask)
    np.testing.assert_array_equal(grow(backend, relief, markers, mask), expected)


def test_without_markers_nothing_is_labelled(backend):
    relief = np.random.default_rng(0).integers(0, 9, (12, 12))
    assert not grow(backend, relief, np.zeros((12, 12))).any()


def hills(shape):
    """Smooth, and with no two pixels at one level."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 2)
    return smooth.ravel().argsort().argsort().reshape(shape)


def test_without_ties_it_is_scikit_images_flood_from_the_minima(backend):
    relief = hills((40, 50))
    cross = ndimage.generate_binary_structure(2, 1)
    markers, _ = ndimage.label(relief == ndimage.minimum_filter(relief, footprint=cross))
    expected = segmentation.watershed(relief, markers)
    np.testing.assert_array_equal(grow(backend, relief, markers), expected)


@pytest.mark.parametrize("mirror", [np.fliplr, np.flipud, np.transpose])
def test_without_ties_mirrored_input_gives_mirrored_output(backend, mirror):
    relief, markers = hills((30, 40)), scatter(np.random.default_rng(1), (30, 40), 12)
    mirrored = grow(backend, mirror(relief), mirror(markers))
    np.testing.assert_array_equal(mirrored, mirror(grow(backend, relief, markers)))


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_plateau_favors_neither_end_of_raster_order(backend, turn):
    shares = []
    for width in range(14, 38):
        markers = np.zeros((20, width), int)
        markers[0], markers[-1] = 1, 2
        shares.append((grow(backend, turn(np.zeros_like(markers)), turn(markers)) == 1).mean())
    # Edges in raster order would give the first marker 95%.
    assert 0.35 < np.mean(shares) < 0.65
