import numpy as np
import pytest

from mrgpu.model.parts import Linear
from mrgpu.signs.discoloration.detector import DiscolorationDetector, units
from mrgpu.training.linear import fit_pls
from mrgpu_kernels.measure.shapes import X
from mrgpu_kernels.runtime.cpu import CpuBackend
from tests.retina.drawn import ORANGE, RED, WHITE, band, circle, detector_with, drawn_retina

SHAPE = (384, 384)
FIELD = circle(SHAPE, (192, 192), 188)
LINES = [band(SHAPE, (x, 70), (x + 20, 310), 6 + x % 3) for x in range(70, 300, 44)]


def drawn(backend, colors, **heads):
    return drawn_retina(backend, FIELD, zip(LINES, colors, strict=True), **heads)


@pytest.fixture(scope="module")
def model():
    segments = units(drawn(CpuBackend(), [RED, WHITE, RED, ORANGE, RED, RED]))
    labels = np.isin(np.arange(len(segments.features)) + 1, segments.labels[LINES[1] | LINES[3]])
    linear = {
        "discoloration/units": fit_pls(segments.features, labels.astype(float), 3, anova=True)
    }
    return linear, Linear(np.array([1, 2], np.float32), -1)


@pytest.mark.parametrize("stage", DiscolorationDetector.stages)
def test_each_stage_tells_white_from_orange_and_both_from_red(backend, model, stage):
    colors = [ORANGE, RED, RED, RED, WHITE, RED]
    retina = drawn(backend, colors, orange_vessel=LINES[0], white_vessel=LINES[4])
    detection = detector_with(DiscolorationDetector, backend, *model).detect(retina, stage)
    blobs, plane = detection.blobs, backend.download(detection.map)
    assert min(plane[LINES[0]].mean(), plane[LINES[4]].mean()) > 0.5
    assert max(plane[LINES[index]].mean() for index in (1, 2, 3, 5)) < 0.2
    assert blobs.traits.tolist() == np.where(blobs.shapes[:, X] < 192, "orange", "white").tolist()
    assert len(blobs) in (range(12, 20) if stage == "pls" else [2])
    assert 0.5 < detection.score < 1


@pytest.mark.parametrize("stage", DiscolorationDetector.stages)
@pytest.mark.parametrize("vessels", [[], LINES], ids=["bare", "healthy"])
def test_red_vessels_or_none_score_zero(backend, model, stage, vessels):
    retina = drawn_retina(backend, FIELD, [(line, RED) for line in vessels])
    detection = detector_with(DiscolorationDetector, backend, *model).detect(retina, stage)
    assert (len(detection.blobs), detection.score) == (0, 0)


def test_a_white_vessel_that_is_no_segment_is_still_found(backend, model):
    retina = drawn_retina(backend, FIELD, [(LINES[0], RED)], white_vessel=LINES[3])
    assert not backend.download(retina.shared(units).labels)[LINES[3]].any()
    blobs = detector_with(DiscolorationDetector, backend, *model).detect(retina, "default").blobs
    assert blobs.traits.tolist() == ["white"]


def test_short_pieces_count_for_less_than_one_stretch_of_their_length(backend, model):
    def score(mask):
        retina = drawn_retina(backend, FIELD, white_vessel=mask)
        return detector_with(DiscolorationDetector, backend, *model).detect(retina, "default").score

    pieces = np.any([band(SHAPE, (x, 180), (x, 200), 5) for x in range(80, 280, 40)], axis=0)
    assert 0 < score(pieces) < 0.6 * score(band(SHAPE, (190, 130), (190, 250), 5))


def test_lines_on_the_disc_are_no_segments(backend):
    disc = circle(SHAPE, (190, 190), 70)
    labels = backend.download(units(drawn(backend, [RED] * 6, disc=disc)).labels)
    assert labels.any()
    assert not labels[circle(SHAPE, (190, 190), 66)].any()
