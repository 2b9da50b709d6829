import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from mrgpu_kernels.morphology.centerlines import REACH, claim, cut, list_pixels, split_zones, thin

EIGHT = np.ones((3, 3), int)


def tangle(seed):
    """Bands of several widths that cross each other and the frame."""
    rng = np.random.default_rng(seed)
    mask = np.zeros(rng.integers(40, 90, 2), np.uint8)
    for _ in range(5):
        points = rng.integers(-10, 100, (3, 2)).astype(np.int32)
        cv2.polylines(mask, [points], False, 1, int(rng.integers(1, 12)))
    return mask


def listed(backend, mask):
    return list_pixels(backend, backend.upload(mask))


def pieces(backend, skeleton, shortest, usual):
    labels, count = cut(
        backend, listed(backend, skeleton), backend.upload(skeleton), shortest, usual
    )
    return backend.download(labels), count


@pytest.mark.parametrize("seed", range(6))
def test_thinning_equals_scikit_image_in_any_pixel_order(backend, seed):
    rng = np.random.default_rng(seed)
    mask = tangle(seed) if seed % 2 else (rng.random((30, 41)) < 0.8).astype(np.uint8)
    pixels = backend.download(listed(backend, mask))
    assert sorted(pixels) == np.flatnonzero(mask).tolist()
    skeleton = thin(backend, backend.upload(rng.permutation(pixels)), mask.shape)
    np.testing.assert_array_equal(backend.download(skeleton), morphology.thin(mask))


@pytest.mark.parametrize("seed", range(4))
def test_paths_between_junctions_are_cut_into_equal_pieces(backend, seed):
    skeleton = morphology.thin(tangle(seed)).astype(np.uint8)
    labels, count = pieces(backend, skeleton, 5, 10)
    neighbors = ndimage.convolve(skeleton.astype(int), EIGHT, mode="constant") - 1
    paths, total = ndimage.label(skeleton & (neighbors <= 2), EIGHT)
    assert count == labels.max() > 0
    assert not labels[paths == 0].any()
    for number in range(1, total + 1):
        own = labels[paths == number]
        sizes = np.unique(own, return_counts=True)[1]
        if len(own) < 5:
            assert not own.any()
        else:
            assert own.all()
            assert len(sizes) == (len(own) + 5) // 10
            assert np.ptp(sizes) <= 1


def test_a_path_far_longer_than_the_recursion_limit_is_cut(backend):
    snake = np.zeros((200, 200), np.uint8)
    snake[::4, 1:-1] = 1
    for turn, y in enumerate(range(0, 196, 4)):
        snake[y + 1 : y + 4, 0 if turn % 2 else -1] = 1
    assert pieces(backend, snake, 5, 100)[1] == round(snake.sum() / 100)


@pytest.mark.parametrize("seed", range(3))
def test_pixels_go_to_the_nearest_line_within_reach(backend, seed):
    rng = np.random.default_rng(seed)
    mask, lines = np.ones((70, 90), np.uint8), np.zeros((70, 90), np.int32)
    points = rng.integers(0, 70, (6, 2))
    lines[tuple(points.T)] = np.arange(1, 7)
    claimed = claim(backend, listed(backend, mask), *map(backend.upload, (mask, lines)))
    labels, distances = map(backend.download, claimed)
    expected = ndimage.distance_transform_edt(lines == 0)
    np.testing.assert_array_equal(labels > 0, expected <= REACH)
    np.testing.assert_allclose(distances, expected * (labels > 0), rtol=1e-6)
    to_owner = np.argwhere(labels) - points[labels[labels > 0] - 1]
    np.testing.assert_allclose(np.hypot(*to_owner.T), expected[labels > 0])


def test_a_band_is_split_into_zones_and_a_speck_beside_it_is_left(backend):
    mask, lines = np.zeros((16, 20), np.uint8), np.zeros((16, 20), np.int32)
    mask[2:9], mask[11, 4:7], lines[5, :10], lines[5, 10:] = 1, 1, 1, 2
    pixels = listed(backend, mask)
    claimed = claim(backend, pixels, *map(backend.upload, (mask, lines)))
    limits = backend.upload(np.array([1, 2.5], np.float32))
    zones = backend.download(split_zones(backend, pixels, *claimed, limits))
    assert zones[:12, 5].tolist() == [0, 0, 2, 2, 1, 1, 1, 2, 2, 0, 0, 0]
    assert zones[:12, 15].tolist() == [0, 0, 4, 3, 3, 3, 3, 3, 4, 0, 0, 0]
