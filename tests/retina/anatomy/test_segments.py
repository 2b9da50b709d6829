import numpy as np
import pytest

from mrgpu.retina.anatomy.segments import LENGTH, find_segments
from tests.retina.drawn import band

SHAPE = (256, 320)


@pytest.mark.parametrize(("width", "end"), [(5, (300, 30)), (9, (290, 140)), (15, (220, 230))])
def test_a_band_becomes_segments_of_its_caliber_with_a_center_and_a_wall(backend, width, end):
    mask = band(SHAPE, (20, 30), end, width)
    segments = find_segments(backend, backend.upload(mask.astype(np.float32)))
    labels, zones, lines = map(
        backend.download, (segments.labels, segments.zones, segments.centerlines)
    )
    np.testing.assert_array_equal(labels > 0, mask)
    np.testing.assert_array_equal((zones + 1) // 2, labels)
    assert np.median(segments.calibers) == pytest.approx(width, rel=0.12)
    assert np.abs(segments.lengths - LENGTH).max() < LENGTH / 4
    assert (zones[band(SHAPE, (20, 30), end, 0.25 * width)] % 2 == 1).all()
    assert (zones[~band(SHAPE, (20, 30), end, 0.8 * width)] % 2 == 0).all()
    middles = [np.argwhere(lines == n + 1).mean(axis=0)[::-1] for n in range(len(segments))]
    np.testing.assert_allclose(segments.positions, middles, atol=1e-3)


def test_no_segment_runs_through_a_fork(backend):
    arms = [band(SHAPE, (160, 120), end, 7) for end in ((20, 120), (280, 20), (280, 230))]
    segments = find_segments(backend, backend.upload(np.any(arms, axis=0).astype(np.float32)))
    lines = backend.download(segments.centerlines)
    for number in range(1, len(segments) + 1):
        assert any(arm[lines == number].all() for arm in arms)
    assert all(lines[arm].any() for arm in arms)


@pytest.mark.parametrize("speck", [0, 1])
def test_specks_and_empty_maps_have_no_segments(backend, speck):
    plane = np.zeros(SHAPE, np.float32)
    plane[40:46, 50:58] = speck
    segments = find_segments(backend, backend.upload(plane))
    assert len(segments) == len(segments.calibers) == 0
    assert not backend.download(segments.zones).any()
