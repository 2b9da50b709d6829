"""Fields cut from a real photograph, as another camera position would have shown them."""

import cv2
import numpy as np
from PIL import Image
from scipy.optimize import brentq

from mrgpu.core.identity import Entry, Identity
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.registration.layout import lay_out
from mrgpu.eye.registration.synthetic import random_field
from mrgpu.simulation import Scene, add_blots


def spacing(overlap):
    """The distance, in radii, at which two circles share that much of their area."""
    return brentq(
        lambda d: np.arccos(d / 2) - d / 4 * np.sqrt(4 - d * d) - overlap * np.pi / 2, 0, 2
    )


def errors(warp, fixed, moving, overlap_only=True):
    """Of a grid of the moving field's points, in working pixels: the field is 1200 across."""
    points = np.stack(np.meshgrid(*[np.linspace(0, moving.size, 30)] * 2), 2).reshape(-1, 2)
    points = points[moving.shows(points)]
    if overlap_only:
        points = points[fixed.shows(fixed.from_source(moving.to_source(points)))]
    miss = fixed.to_source(warp.apply(points)) - moving.to_source(points)
    return np.hypot(*miss.T) * 600 / fixed.radius


def cut_pair(source, overlap, rng):
    """Two fields, side by side in a source that its retina fills, that share `overlap`."""
    apart, middle = spacing(overlap), np.array(source.shape[1::-1]) / 2
    radius = 0.47 * source.shape[1] / (1 + apart / 2)
    angle = rng.uniform(-0.4, 0.4)
    step = np.array([np.cos(angle), np.sin(angle)]) * apart * radius / 2
    return [random_field(rng, middle + side * step, radius) for side in (-1, 1)]


def cut_ring(source, count, rng, share=0.33):
    """Fields around the source's middle, each with a radius of that `share` of its width."""
    middle, width = np.array(source.shape[1::-1]) / 2, source.shape[1]
    turns = np.exp(2j * np.pi * np.arange(count) / count) * (0.48 - share) * width
    return [random_field(rng, middle + np.array([z.real, z.imag]), share * width) for z in turns]


def save(folder, photographs):
    folder.mkdir(exist_ok=True)
    files = [folder / f"{number}.jpg" for number in range(len(photographs))]
    for file, pixels in zip(files, photographs, strict=True):
        Image.fromarray(pixels).save(file, quality=92)
    return files


def with_blots(view, count, rng):
    """The view's pixels with simulated hemorrhages, and their 0/1 mask."""
    simulated = add_blots(Scene(view, np.zeros_like(view.mask), None, None), count, rng)
    return simulated.pixels, (simulated.covers["hemorrhage"] > 127).astype(np.uint8)


def screen_eye(screener, files, visit=""):
    entries = [Entry(f, Identity("p", "left", visit), screener.analyze(f)) for f in files]
    return assess_eye(entries, lay_out(entries), screener.model.rules["default"]["specific"])


def blots_shown(mask, fields):
    """How many of the mask's blots have their center in some field."""
    centers = cv2.connectedComponentsWithStats(mask)[3][1:]
    return int(np.any([field.shows(field.from_source(centers)) for field in fields], 0).sum())
