import itertools

import cv2
import numpy as np
from skimage.color import rgb2hsv

from mrgpu_kernels.pixels.color import rgb_hsv_grey, to_bytes


def test_color_planes_are_the_libraries_with_hue_turned(backend):
    # The lattice holds black, white, greys, pure colors and every tie between channels.
    lattice = list(itertools.product([0, 1, 128, 254, 255], repeat=3))
    scattered = np.random.default_rng(0).integers(0, 256, (875, 3))
    pixels = np.vstack([lattice, scattered]).astype(np.uint8).reshape(10, 100, 3)
    planes = backend.upload(np.ascontiguousarray(pixels.transpose(2, 0, 1)))

    found = backend.download(rgb_hsv_grey(backend, planes)).transpose(1, 2, 0)

    hsv = rgb2hsv(pixels)
    hsv[..., 0] = (hsv[..., 0] + 0.5 + 1e-12) % 1
    grey = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
    np.testing.assert_allclose(found, np.dstack([pixels, 255 * hsv, grey]), atol=1e-3)


def test_to_bytes_rounds_and_clips(backend):
    plane = backend.upload(np.float32([[-1e30, -3, -0.3, 0.2, 0.3, 63.7, 127, 128, 1e30]]))
    assert backend.download(to_bytes(backend, plane, 2, 1)).tolist() == [
        [0, 0, 0, 1, 2, 128, 255, 255, 255]
    ]
