import numpy as np

from mrgpu.retina.anatomy.peaks import peak_scale


def test_peaks_between_scales_are_recovered_and_those_beyond_them_are_clipped():
    scales, peaks = np.geomspace(2, 32, 9), np.array([1, 2.5, 7.3, 30, 90])
    strengths = -(np.log(scales[:, None] / peaks) ** 2)
    np.testing.assert_allclose(peak_scale(scales, strengths), np.clip(peaks, 2, 32))
