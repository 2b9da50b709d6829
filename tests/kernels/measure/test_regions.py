import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import find_boundaries

from mrgpu_kernels.measure.regions import (
    STEPS,
    group,
    outlines,
    paint,
    write_each_mean,
    write_means,
)

COUNT = 7
ABSENT = 4


@pytest.fixture(params=[(1, 1), (1, 64), (20, 1), (3, 2), (19, 65), (8, 200)], ids=str)
def labels(request):
    """Blocks of labels from 0 to `COUNT`, so in several pieces each, and none of `ABSENT`."""
    height, width = request.param
    blocks = np.random.default_rng(0).integers(0, COUNT + 1, (height, width), np.int32)
    blocks[blocks == ABSENT] = 1
    return blocks.repeat(4, axis=0).repeat(7, axis=1)[:height, :width].copy()


def test_group_lists_each_labels_pixels(backend, labels):
    regions = group(backend, backend.upload(labels), COUNT)
    ends, pixels = backend.download(regions.ends), backend.download(regions.pixels)
    assert regions.count == COUNT
    for r in range(COUNT):
        assert sorted(pixels[ends[r] : ends[r + 1]]) == np.flatnonzero(labels == r + 1).tolist()


def test_outlines_are_scikit_images_inner_boundaries(backend, labels):
    edge = find_boundaries(np.pad(labels, 1), mode="inner")[1:-1, 1:-1]
    found = backend.download(outlines(backend, backend.upload(labels)))
    np.testing.assert_array_equal(found, labels * edge)


def test_means_are_scipys_and_fill_only_their_column(backend, labels):
    plane = np.random.default_rng(1).uniform(-255, 255, labels.shape).astype(np.float32)
    out = backend.upload(np.full((COUNT, 3), 9, np.float32))
    regions = group(backend, backend.upload(labels), COUNT)
    write_means(backend, regions, backend.upload(plane), out, 1)

    present = np.unique(labels[labels > 0])
    expected = np.tile([9.0, 0, 9], (COUNT, 1))
    expected[present - 1, 1] = ndimage.mean(plane, labels, present)
    np.testing.assert_allclose(backend.download(out), expected, atol=0.52 / STEPS)


def test_group_leaves_out_the_labels_beyond_its_count(backend, labels):
    ends = backend.download(group(backend, backend.upload(labels), 2).ends)
    assert np.diff(ends).tolist() == [np.sum(labels == 1), np.sum(labels == 2)]


@pytest.mark.parametrize("count", [3, 8])
def test_means_taken_together_are_those_of_each_plane(backend, labels, count):
    values = np.random.default_rng(1).uniform(-255, 255, (count, *labels.shape)).astype(np.float32)
    planes, regions = backend.upload(values), group(backend, backend.upload(labels), COUNT)
    together, apart = (backend.zeros((COUNT, count + 2), np.float32) for _ in range(2))
    write_each_mean(backend, regions, [planes[i] for i in range(count)], together, 1)
    for plane in range(count):
        write_means(backend, regions, planes[plane], apart, 1 + plane)
    np.testing.assert_array_equal(backend.download(together), backend.download(apart))


def test_a_sum_beyond_32_bits_does_not_overflow(backend):
    regions = group(backend, backend.upload(np.ones((40, 50), np.int32)), 1)
    out = backend.empty((1, 1), np.float32)
    write_means(backend, regions, backend.upload(np.full((40, 50), 4e6, np.float32)), out, 0)
    assert backend.download(out)[0, 0] == pytest.approx(4e6)


def test_paint_looks_up_each_label(backend, labels):
    values = np.linspace(0.1, 0.9, COUNT, dtype=np.float32)
    found = backend.download(paint(backend, backend.upload(labels), backend.upload(values)))
    np.testing.assert_array_equal(found, np.append(0, values)[labels])


def test_no_regions_give_an_empty_table(backend):
    regions = group(backend, backend.zeros((4, 4), np.int32), 0)
    out = backend.empty((0, 1), np.float32)
    write_means(backend, regions, backend.zeros((4, 4), np.float32), out, 0)
    assert regions.count == 0
    assert backend.download(out).shape == (0, 1)
