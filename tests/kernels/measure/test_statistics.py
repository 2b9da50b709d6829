import numpy as np
import pytest
from scipy import stats

from mrgpu_kernels.measure.regions import Regions
from mrgpu_kernels.measure.statistics import P10, STATISTICS, write_statistics

SIZES = (2, 3, 4, 7, 20, 21, 64, 333, 5000)


def described(backend, samples, seed=0):
    """The statistics of each sample, its values scattered over a plane in a seeded order."""
    values = np.concatenate(samples).astype(np.float32)
    rng = np.random.default_rng(seed)
    pixels = rng.permutation(len(values)).astype(np.int32)
    plane = np.empty_like(values)
    plane[pixels] = values
    ends = np.cumsum([0, *map(len, samples)]).astype(np.int32)
    for part in np.split(pixels, ends[1:-1]):
        rng.shuffle(part)
    out = backend.upload(np.full((len(samples), STATISTICS + 3), 7, np.float32))
    regions = Regions(backend.upload(ends), backend.upload(pixels))
    write_statistics(backend, regions, backend.upload(plane.reshape(1, -1)), out, 2)
    table = backend.download(out)
    assert (table[:, [0, 1, -1]] == 7).all()
    return table[:, 2:-1]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(-40, 25, n),
        lambda rng, n: rng.normal(0.05, 1e-4, n),
        lambda rng, n: rng.lognormal(0, 3, n),
        lambda rng, n: np.append(rng.integers(90, 94, n - 1), 95) / 255,
        lambda rng, n: np.append(rng.random(n - 1), 1e4),
    ],
    ids=["normal", "narrow", "skewed", "tied", "outlier"],
)
def test_agrees_with_scipy(backend, draw):
    rng = np.random.default_rng(1)
    samples = [draw(rng, size).astype(np.float32).astype(np.float64) for size in SIZES]
    for sample, found in zip(samples, described(backend, samples), strict=True):
        spread = sample.std()
        np.testing.assert_allclose(found[:2], [sample.mean(), spread], 1e-5, 1e-6 * spread)
        shape = [stats.kurtosis(sample), stats.skew(sample), stats.moment(sample, 3) / spread**3]
        np.testing.assert_allclose(found[2:P10] / (1, 1, spread**3), shape, 1e-4, 1e-4)
        np.testing.assert_allclose(found[P10:], np.percentile(sample, (10, 25, 50, 75, 95)), 1e-5)


def test_empty_and_constant_regions(backend):
    table = described(backend, [[], [0.25], [], [-3.5] * 100, [0] * 5])
    expected = np.outer([0, 0.25, 0, -3.5, 0], [1, 0, 0, 0, 0, 1, 1, 1, 1, 1])
    np.testing.assert_array_equal(table, expected)


def test_neighboring_floats_are_told_apart(backend):
    low = np.nextafter(np.float32(1), np.float32(2))
    high = np.nextafter(low, np.float32(2))
    table = described(backend, [[low] * 8 + [high] * 12 + [1000]])
    np.testing.assert_array_equal(table[0, P10:], [low, low, high, high, high])


def test_the_order_of_pixels_changes_no_bit(backend):
    samples = [np.random.default_rng(size).gamma(2, 3, size) for size in SIZES]
    np.testing.assert_array_equal(described(backend, samples, 1), described(backend, samples, 2))
