"""A speed-up means something only if both sides compute the same thing."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

pytest.importorskip("faiss", reason="needs the bench extra")

from benchmarks import baseline
from mrgpu.core.samples import RETINA
from mrgpu.retina.frame import read_view
from mrgpu.retina.splats.features import GREY
from mrgpu.retina.splats.segment import GRADIENT_SIGMAS
from mrgpu.signs.hemorrhage.detector import grey_splats, units
from mrgpu_kernels.filters.gaussian import GRADIENT_STEPS, multiscale_gradient
from mrgpu_kernels.runtime.cpu import CpuBackend
from tests.retina.drawn import without_network


@pytest.fixture(scope="module")
def retina():
    """A part with the disc, vessels and the field's edge."""
    view, part = read_view(RETINA), np.s_[384:768, :384]
    view = replace(view, pixels=view.pixels[part].copy(), mask=view.mask[part].copy())
    return without_network(CpuBackend(1), view)


def test_the_color_planes_agree(retina):
    assert np.isclose(baseline.colors(retina.view), retina.colors, atol=0.01).mean() > 0.999


def test_the_gradients_agree(retina):
    ours = multiscale_gradient(retina.backend, retina.colors[GREY], GRADIENT_SIGMAS)
    np.testing.assert_allclose(
        baseline.gradient(retina.colors[GREY]), ours / GRADIENT_STEPS, atol=0.05, rtol=0.01
    )


def test_the_splats_are_as_many_and_much_the_same(retina):
    grey, mask, ours = retina.colors[GREY], retina.mask, grey_splats(retina)
    labels = baseline.watershed(baseline.gradient(grey), baseline.markers(grey, mask), mask)
    assert labels.max() == pytest.approx(ours.count, rel=0.02)
    assert adjusted_rand_score(labels[mask > 0], ours.labels[mask > 0]) > 0.8


def test_the_features_of_the_same_splats_agree(retina):
    ours = units(retina)
    theirs = baseline.features(list(retina.colors), ours.labels)
    np.testing.assert_allclose(theirs[:, :-1], ours.features[:, :-1], atol=0.5)
    # OpenCV's equalization rounds twice.
    np.testing.assert_allclose(theirs[:, -1], ours.features[:, -1], atol=1)


def test_lesions_are_joined_splats_of_some_size():
    labels = np.repeat(np.int32([[1, 1, 2, 2, 3, 4]]), 8, axis=0)
    assert baseline.lesions(labels, np.array([0.9, 0.5, 0.1, 0.9]), 0.5).tolist() == [
        [32, 1.5, 3.5]
    ]
