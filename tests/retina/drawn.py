"""Drawn retinas, with a network that says what the test tells it to."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from mrgpu.model.architecture import LIGHT
from mrgpu.model.parts import segmenter_of
from mrgpu.model.store import load_model
from mrgpu.retina.frame import Frame, View
from mrgpu.retina.networks import Networks
from mrgpu.retina.retina import Retina
from mrgpu.signs.vote import SplatVote

GROUND, RED, ORANGE, WHITE = (170, 90, 45), (135, 50, 35), (215, 115, 42), (205, 150, 110)


@cache
def format_1():
    return load_model(Path(__file__).parents[1] / "fixtures" / "model-format-1.npz")


def without_network(backend, view):
    return Retina(view, Networks(backend, LIGHT, ()))


def with_logits(backend, view, logits, segmenter=None):
    """A retina whose one network, by default that of format 1, gives these host `logits`."""
    networks = Networks(backend, LIGHT, ())
    networks.segmenters = [segmenter or format_1().segmenters[0]]
    networks.segmenter_of = segmenter_of(networks.segmenters)
    networks.run = lambda *_: SimpleNamespace(output=backend.upload(logits))
    return Retina(view, networks)


def detector_with(kind, backend, linear, combiner):
    """With the scores of format 1, these linear parts, and every cutoff at 0.5."""
    model = format_1()
    model = replace(
        model,
        linear=linear,
        combiners={kind.sign: replace(model.combiners[kind.sign], linear=combiner)},
        scorings={name: replace(own, cutoff=0.5) for name, own in model.scorings.items()},
    )
    return kind(backend, model, SplatVote(backend, model))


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
    planes = [heads.get(head, np.zeros_like(field)) for head in format_1().segmenters[0].heads]
    *halved, vessels = (np.where(p, 9, -9) if p.dtype == bool else p for p in planes)
    corners = [vessels[y::2, x::2] for y in (0, 1) for x in (0, 1)]
    logits = np.array([p[::2, ::2] for p in halved] + corners, np.float32)
    return with_logits(backend, view, logits)
