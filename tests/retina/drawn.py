"""Drawn retinas, with a network that says what the test tells it to."""

import cv2
import numpy as np

from mrgpu.model.architecture import HEADS
from mrgpu.retina.frame import Frame, View
from mrgpu.retina.retina import Retina

GROUND, RED, ORANGE, WHITE = (170, 90, 45), (135, 50, 35), (215, 115, 42), (205, 150, 110)


def circle(shape, center, radius):
    return cv2.circle(np.zeros(shape, np.uint8), center, radius, 1, -1) > 0


def band(shape, start, end, width):
    """The pixels within half of `width` of the line between two x, y points."""
    points, way = np.dstack(np.indices(shape)[::-1]) - start, np.subtract(end, start)
    along = np.clip(points @ way / (way @ way), 0, 1)
    return np.linalg.norm(points - along[..., None] * way, axis=2) < width / 2


def drawn_retina(backend, field, colored=(), **heads):
    """`colored` holds (mask, color) pairs. Each of `heads` is a mask, or else a plane of logits."""
    pixels = np.full((*field.shape, 3), GROUND, np.float32)
    for mask, color in colored:
        pixels[mask] = color
    pixels = cv2.GaussianBlur(pixels, (0, 0), 1) + np.random.default_rng(0).normal(
        size=pixels.shape
    )
    frame = Frame(field.shape, (0, 0, *field.shape[::-1]), field.shape[::-1])
    view = View((pixels * field[..., None]).astype(np.uint8), field.astype(np.uint8), frame)
    planes = [heads.get(head, np.zeros_like(field)) for head in HEADS]
    *halved, vessels = (np.where(p, 9, -9) if p.dtype == bool else p for p in planes)
    corners = [vessels[y::2, x::2] for y in (0, 1) for x in (0, 1)]
    logits = backend.upload(np.array([p[::2, ::2] for p in halved] + corners, np.float32))
    return Retina(backend, view, lambda _: logits)
