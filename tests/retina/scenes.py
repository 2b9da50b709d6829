"""A photograph among other things. Each function also gives the true field, as a 0/1 mask."""

import cv2
import numpy as np


def placed(scene, pixels, mask, left, top, width):
    """`scene` with the photograph's field at that place and width."""
    size = (width, round(width * len(pixels) / pixels.shape[1]))
    box = np.s_[top : top + size[1], left : left + width]
    truth = np.zeros(scene.shape[:2], np.uint8)
    truth[box] = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    scene[box] = np.where(truth[box][..., None], small, scene[box])
    return scene, truth


def as_jpeg(scene, truth):
    return cv2.imdecode(cv2.imencode(".jpg", scene[..., ::-1])[1], 1)[..., ::-1].copy(), truth


def in_a_lens(pixels, mask, skin, ring, width=420, vignette=0.0):
    rng = np.random.default_rng(0)
    shade = cv2.resize(rng.uniform(0.8, 1.15, (9, 5)), (1080, 1920), interpolation=cv2.INTER_CUBIC)
    y, x = np.ogrid[-1:1:1920j, -1:1:1080j]
    shade *= np.maximum(1 - vignette * (x**2 + y**2), 0)
    scene = np.clip(shade[..., None] * skin, 0, 255).astype(np.uint8)
    if ring:
        center = (300 + width // 2, 700 + width * len(pixels) // pixels.shape[1] // 2)
        cv2.circle(scene, center, round(0.58 * width), ring, cv2.FILLED)
    return as_jpeg(*placed(scene, pixels, mask, 300, 700, width))


def in_a_viewer(pixels, mask, window, title, viewport=(0, 0, 0), width=860):
    scene = np.full((1080, 1920, 3), window, np.uint8)
    scene[:40], scene[100:1040, 300:1600] = title, viewport
    cv2.putText(scene, "File  Edit  View  Patient 0042", (20, 80), 0, 1, (120, 120, 120), 2)
    for top in (120, 360, 600):
        scene[top : top + 210, 30:240] = 0
        placed(scene, pixels, mask, 35, top + 5, 200)
    return as_jpeg(*placed(scene, pixels, mask, 480, 100, width))


def in_shadow(pixels, direction, reach):
    """Light that fades to nothing, `reach` half-widths from a point on the field's edge."""
    y, x = np.ogrid[-1 : 1 : len(pixels) * 1j, -1 : 1 : pixels.shape[1] * 1j]
    distance = np.hypot(x - direction[0], y - direction[1])
    return (pixels * np.clip((distance - reach) / 0.5, 0.02, 1)[..., None]).astype(np.uint8)
