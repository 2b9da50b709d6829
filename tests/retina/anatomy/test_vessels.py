import numpy as np
import pytest

from mrgpu.datasets.public import public_records
from mrgpu.io.images import read_mask
from mrgpu.retina.anatomy.vessels import measure_widths, ridge_map, vessel_map
from mrgpu_kernels.runtime.cpu import CpuBackend
from tests.retina.drawn import ORANGE, RED, WHITE, band, circle, drawn_retina

SHAPE = (256, 256)
FIELD = circle(SHAPE, (128, 128), 124)
LINES = [band(SHAPE, (x, 45), (x + 25, 210), 7) for x in (60, 115, 170)]


def dice(found, true):
    return 2 * (found & true).sum() / (found.sum() + true.sum())


def test_ridges_find_red_orange_and_white_vessels_and_nothing_else(backend):
    retina = drawn_retina(backend, FIELD, zip(LINES, (RED, ORANGE, WHITE), strict=True))
    found = backend.download(ridge_map(retina)) >= 0.5
    assert min(found[line].mean() for line in LINES) > 5 / 7  # a pixel on each side
    assert dice(found, np.any(LINES, axis=0)) > 0.8


def test_the_vessel_map_joins_three_heads_inside_the_field(backend):
    heads = dict(zip(("vessels", "orange_vessel", "white_vessel"), LINES, strict=True))
    heads["vessels"] = LINES[0] | ~FIELD
    plane = backend.download(vessel_map(drawn_retina(backend, FIELD, **heads)))
    assert plane.dtype == np.float32
    assert 0 <= plane.min() < plane.max() <= 1
    assert dice(plane >= 0.5, np.any(LINES, axis=0)) > 0.9


@pytest.mark.parametrize("caliber", [5, 10, 18])
def test_widths_follow_the_picture_and_not_the_networks_map(caliber):
    true, mapped = (band(SHAPE, (50, 60), (200, 190), width) for width in (caliber, 7))
    retina = drawn_retina(CpuBackend(), FIELD, [(true, RED)], vessels=mapped)
    positions, widths, _ = measure_widths(retina)
    assert true[positions[:, 1], positions[:, 0]].all()
    assert np.median(widths) == pytest.approx(np.hypot(caliber / np.sqrt(6), 1), rel=0.1)


@pytest.mark.parametrize("camera", ["hrf", "chase"])
def test_both_maps_agree_with_traced_vessels(screener, data, camera):
    record = [record for record in public_records(data) if record.camera == camera][2]
    retina = screener.batch_pipeline.read(record.image)
    frame = retina.view.frame
    traced = read_mask(record.masks["vessels"], frame.shape)
    assert dice(frame.restore(vessel_map(retina)) >= 0.5, traced) > 0.72
    assert dice(frame.restore(ridge_map(retina)) >= 0.5, traced) > 0.55
