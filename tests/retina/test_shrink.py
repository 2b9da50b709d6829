import cv2
import numpy as np

from mrgpu.retina.shrink import can_shrink, shrink


def test_it_agrees_with_opencv():
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (90, 110, 3), np.uint8)
    for _ in range(100):
        (left, top), (width, height) = rng.integers(0, 20, 2), rng.integers(7, 71, 2)
        size = tuple(int(rng.integers(old // 2 + 1, old + 1)) for old in (width, height))
        box = int(left), int(top), int(width), int(height)
        assert can_shrink(image, box, size)
        expected = np.zeros((72, 80, 3), int)
        part = image[top : top + height, left : left + width]
        expected[: size[1], : size[0]] = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
        difference = shrink(image, box, size, (72, 80)) - expected
        assert np.abs(difference).max() <= 1 and abs(difference.mean()) < 0.05
