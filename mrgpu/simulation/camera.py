"""Faults of the optics and differences between cameras, which lie over everything in the eye."""

import cv2
import numpy as np

from mrgpu.simulation.canvas import Canvas
from mrgpu.simulation.texture import heading, log_uniform, noise, ramp

_COARSE = 16


def paint_dust(canvas: Canvas) -> None:
    """Out-of-focus specks on the lens: round, and grey or bluish where blood would be red."""
    rng = canvas.rng
    for _ in range(rng.integers(1, 6)):
        radius = log_uniform(rng, 4, 32)
        window = canvas.window(canvas.spot(), 2 * radius)
        softness = rng.uniform(0.15, 0.7)
        distance = window.distance(rng.uniform(1, 1.15), rng.uniform(0, np.pi)) / radius
        alpha = ramp(distance, 1 + softness, 1 - softness)
        if rng.random() < 0.6:
            change = -rng.uniform(0.04, 0.16) * canvas.pixels[window.region]
        else:
            alpha *= 1 - rng.uniform(0, 0.7) * ramp(distance, 0.8, 0.3)
            tint = np.array([rng.uniform(0.5, 1), 1, rng.uniform(1.1, 1.7)])
            change = canvas.pallor(window.region, rng.uniform(0.05, 0.22), tint)
        canvas.blend(window.region, alpha, change)


def change_camera(canvas: Canvas) -> None:
    """Shift the colors, darken the edge, and sometimes add haze or a crescent of glare."""
    rng, mask = canvas.rng, canvas.scene.view.mask
    left, top, width, height = cv2.boundingRect(mask)
    rows, columns = _COARSE * (np.indices([side // _COARSE for side in mask.shape]) + 0.5)
    offsets = np.dstack([columns - left - width / 2, rows - top - height / 2])
    offsets /= max(width, height) / 2

    off_axis = np.linalg.norm(offsets - rng.normal(0, 0.15, 2), axis=2)
    gain = (1 - rng.uniform(0, 0.4) * ramp(off_axis, 0.3, 1.3))[..., None]
    gain = gain * np.exp(rng.normal(-0.02, 0.08) + rng.normal(0, [0.06, 0.06, 0.15]))
    stray = np.zeros(rows.shape)
    if rng.random() < 0.3:
        stray += rng.uniform(0, 0.15) * ramp(noise(rng, rows.shape, 25), -1.5, 1.5)
    if rng.random() < 0.35:
        shifted = offsets + rng.uniform(0.05, 0.3) * heading(rng.uniform(0, 2 * np.pi))
        crescent = ramp(np.linalg.norm(shifted, axis=2), rng.uniform(0.8, 1), 1.3)
        stray += rng.uniform(0.3, 1.3) * crescent
    glare = stray[..., None] * canvas.color[:2].mean() * rng.uniform([0.6, 0.8, 0.4], [1.1, 1, 1.1])

    size = mask.shape[::-1]
    lit = canvas.pixels * cv2.resize(gain.astype(np.float32), size)
    lit += cv2.resize(glare.astype(np.float32), size)
    # Redder or greyer, as cameras' color matrices differ.
    greying = rng.uniform(-0.05, 0.25)
    seen = cv2.transform(lit, (1 - greying) * np.eye(3) + greying * np.array([[0.3, 0.6, 0.1]] * 3))
    # The field's blurred rim lies just outside its mask, and must change with it.
    cv2.copyTo(seen, cv2.dilate(mask, np.ones((13, 13), np.uint8)), canvas.pixels)
