import cv2
import numpy as np

from mrgpu.retina.half_scale import at_half_scale


def test_a_glance_puts_each_head_where_the_full_network_would(backend):
    shapes = []

    def network(image):
        """Each head is the first color, and each vessel corner is that corner's pixel."""
        plane = backend.download(image)[0]
        shapes.append(plane.shape)
        head = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        corners = [plane[y::2, x::2] for y in (0, 1) for x in (0, 1)]
        return backend.upload(np.array([head] * 9 + corners))

    y, x = np.mgrid[:96, :160].astype(np.float32)
    image = backend.upload(np.array([x + 3 * y] * 3))
    found = backend.download(at_half_scale(backend, network)(image))
    assert shapes == [(64, 96)] and found.shape == (13, 48, 80)
    expected = backend.download(network(image))[0]
    for plane in found:
        np.testing.assert_allclose(plane[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1e-3)
