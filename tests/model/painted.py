"""Photographs on which the scores of released models are frozen. Never change them."""

import cv2
import numpy as np
from skimage import data


def painted(strength):
    """A healthy retina with dark blots, pale patches and a pale line, each `strength` as strong."""
    pixels = data.retina()
    gain = np.ones(pixels.shape, np.float32)
    for x, y in [(560, 420), (596, 432), (640, 950), (820, 330)]:
        cv2.circle(gain, (x, y), 20, (0.75, 0.45, 0.55), -1)
    for x, y in [(900, 520), (1000, 850)]:
        cv2.circle(gain, (x, y), 24, (1.1, 1.6, 1.6), -1)
    line = np.array([(760, 1050), (850, 1020), (930, 1025), (1010, 980)])
    cv2.polylines(gain, [line], False, (1.1, 1.9, 2.1), 7)
    gain = 1 + strength * (cv2.GaussianBlur(gain, (0, 0), 3) - 1)
    return (pixels * gain).clip(0, 255).astype(np.uint8)
