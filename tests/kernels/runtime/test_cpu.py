"""No result may depend on the thread count, or on the order in which rows are taken."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.retina.splats.features import GREY, hemorrhage_features
from mrgpu.retina.splats.segment import find_splats
from mrgpu_kernels.measure.shapes import measure_shapes
from mrgpu_kernels.neighbors.engines import make_voter
from mrgpu_kernels.pixels.color import rgb_hsv_grey
from mrgpu_kernels.runtime.cpu import CpuBackend


class ShuffledBackend(CpuBackend):
    def run(self, kernel, count, *arguments):
        for row in np.random.default_rng(count).permutation(count).tolist():
            kernel.cpu(row, row + 1, *arguments)


def splat_method(backend):
    crop = cv2.imread(str(RETINA), cv2.IMREAD_COLOR_RGB)[400:720, 200:520]
    colors = rgb_hsv_grey(backend, backend.upload(crop.transpose(2, 0, 1)))
    mask = (np.hypot(*np.ogrid[-160:160, -160:160]) < 170).astype(np.uint8)
    splats = find_splats(backend, colors[GREY], mask, float(np.median(colors[GREY])))
    features = hemorrhage_features(backend, colors, splats)
    classes = (features[:, 1] < np.quantile(features[:, 1], 0.2)).astype(int)
    votes = make_voter(backend, "mrgpu", features, classes).votes(features, 15)
    return splats.labels, features, votes, measure_shapes(backend, splats.regions, 320)


@pytest.fixture(scope="module")
def serial():
    results = splat_method(CpuBackend(1))
    assert len(results[1]) > 100
    return results


@pytest.mark.parametrize(
    "target", [CpuBackend(2), CpuBackend(7), ShuffledBackend()], ids=["2", "7", "shuffled"]
)
def test_the_schedule_changes_no_bit(serial, target):
    np.testing.assert_equal(splat_method(target), serial)


def test_callers_on_several_threads_can_share_a_backend(serial):
    with ThreadPoolExecutor(3) as pool:
        for results in pool.map(splat_method, [CpuBackend(3)] * 3):
            np.testing.assert_equal(results, serial)


def test_no_threads_is_refused():
    with pytest.raises(ValueError, match="got 0"):
        CpuBackend(0)
