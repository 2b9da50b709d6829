import cv2
import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.retina.frame import read_view
from mrgpu.simulation import Scene, add_blots


@pytest.fixture(scope="module")
def simulation():
    view = read_view(RETINA)
    scene = Scene(view, np.zeros_like(view.mask), (190, 540), None)
    return add_blots(scene, 20, np.random.default_rng(3), white_centered=8)


@pytest.fixture(scope="module")
def finding(screener, simulation):
    return screener.analyze(simulation.pixels)


def test_simulated_blots_are_counted_and_their_white_centers_marked(finding):
    assert finding.signs == ("hemorrhage",)
    assert finding.hemorrhage_count == pytest.approx(20, abs=2)
    assert finding.white_centered_count == pytest.approx(8, abs=2)


def test_a_white_center_is_hemorrhage_and_not_whitening(finding, simulation):
    centers = simulation.covers["white_center"] > 127
    assert finding.maps["hemorrhage"][centers].mean() > 0.6
    assert finding.maps["whitening"][centers].mean() < 0.1


def test_lesions_lie_where_the_blots_are(finding, simulation):
    _, _, stats, centers = cv2.connectedComponentsWithStats(simulation.covers["hemorrhage"] // 128)
    blots = [lesion for lesion in finding.lesions if lesion.kind == "hemorrhage"]
    errors = [np.hypot(*(centers[1:] - (blot.x, blot.y)).T).min() for blot in blots]
    assert np.median(errors) < 2
    area = stats[1:, cv2.CC_STAT_AREA].sum()
    assert sum(blot.area_px for blot in blots) == pytest.approx(area, rel=0.35)


@pytest.mark.parametrize("stage", ["knn", "unsupervised", "hybrid", "network"])
def test_every_stage_ranks_blots_above_plain_retina(screener, simulation, stage):
    pipeline = screener.batch_pipeline
    retina = pipeline.read(simulation.pixels)
    plane = retina.view.frame.restore(pipeline.detectors["hemorrhage"].map(retina, stage))
    blots = simulation.covers["hemorrhage"] > 127
    assert plane[blots].mean() > 3 * plane[~blots & (simulation.pixels[..., 0] > 50)].mean()
