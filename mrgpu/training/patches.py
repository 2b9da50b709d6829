"""Random patches for the detail network, altered as other cameras would show them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.model.parts import Head, Light, Segmenter
from mrgpu.simulation import artifacts
from mrgpu.simulation.texture import log_uniform
from mrgpu.training.cutting import Cut
from mrgpu.training.examples import FIELD, HARD_NEGATIVE, Example, Origin
from mrgpu.training.pasting import PASTED, paste

Sample = tuple[NDArray[np.float32], NDArray[np.uint8], NDArray[np.uint8]]
"""A network's input, then targets and their weights out of 255, all with channels last."""

# How often a patch is centered on each thing. Lesions are rare, so chance would seldom show one.
_FOCUS: dict[tuple[str, Origin], float] = {
    ("hemorrhage", "people"): 0.24,
    ("hemorrhage", "model"): 0.05,
    ("hemorrhage", "simulation"): 0.015,
    ("whitening", "people"): 0.08,
    ("whitening", "model"): 0.015,
    ("patchy_whitening", "simulation"): 0.05,
    ("vessels", "people"): 0.09,
    ("white_center", "people"): 0.04,
    ("white_center", "simulation"): 0.03,
    ("orange_vessel", "people"): 0.04,
    ("orange_vessel", "simulation"): 0.035,
    ("white_vessel", "people"): 0.04,
    ("white_vessel", "simulation"): 0.06,
    ("exudate", "people"): 0.02,
    ("exudate", "model"): 0.015,
    ("disc", "people"): 0.015,
    ("fovea", "people"): 0.01,
    (HARD_NEGATIVE, "model"): 0.32,
    (FIELD, "people"): 0.09,
}
_PASTE_CHANCE, _SHAM_SHARE = 0.3, 0.25  # in a healthy eye


class PatchSampler:
    """Cuts patches of `side` working pixels for a network that reads normalized color."""

    def __init__(
        self, examples: Sequence[Example], light: Light, segmenter: Segmenter, side: int
    ) -> None:
        self._side, self._spread, self._heads = side, segmenter.spread, segmenter.heads
        self._channels = segmenter.network.layers[-1].channels
        self._background = np.array(light.background, np.float32)
        self._pools = {
            key: (pool, _chances(pool, key))
            for key in _FOCUS
            if (pool := [example for example in examples if key in example.spots])
        }
        self._donors = [key for h in PASTED[:2] if (key := (h, "people")) in self._pools]

    def __call__(self, rng: np.random.Generator) -> Sample:
        shares = np.array([_FOCUS[key] for key in self._pools])
        key = list(self._pools)[rng.choice(len(shares), p=shares / shares.sum())]
        example, cut = self._place(key, rng)
        planes = example.planes()
        pixels = cut.plane(planes.pixels, border=self._background.tolist())
        field = cut.plane(planes.field)
        half_field = np.ascontiguousarray(field[::2, ::2])
        labels = {
            head: cut.label(planes.labels[head], field if own.stride == 1 else half_field)
            for head, own in self._heads.items()
            if head in planes.labels
        }
        if example.record.simulated and "hemorrhage" in labels:
            labels["hemorrhage"][1][:] //= 3  # Large, easy blots would drown out the real ones.
        is_healthy = example.record.diseased is False and not example.record.simulated
        if is_healthy and self._donors and rng.random() < _PASTE_CHANCE:
            pixels = self._pasted(pixels, labels, planes.blur, rng)
        pixels = _with_stray_light(pixels, labels, rng)
        pixels = _as_another_camera(pixels, self._background, planes.blur, rng)
        image = (pixels - self._background) * ((field > 127)[..., None] / np.float32(self._spread))
        return image, *lay_out(labels, self._heads, (len(half_field),) * 2 + (self._channels,))

    def _place(self, key: Any, rng: np.random.Generator) -> tuple[Example, Cut]:
        pool, chances = self._pools[key]
        example = pool[rng.choice(len(pool), p=chances)]
        # A wide field is not always recognized, and then everything in it looks small.
        is_distant = key[0] in ("disc", "fovea", FIELD, HARD_NEGATIVE) and rng.random() < 0.2
        zoom = np.exp(rng.normal(-0.25, 0.35) if is_distant else rng.normal(0.03, 0.18))
        spot, height = rng.choice(example.spots[key]), example.open().shape[0]
        return example, Cut.around(spot, height, self._side, zoom, 0.35, rng)

    def _pasted(
        self, pixels: NDArray[Any], labels: dict[str, Any], blur: float, rng: np.random.Generator
    ) -> NDArray[Any]:
        example, cut = self._place(self._donors[rng.integers(len(self._donors))], rng)
        donor, is_sham = example.open(), rng.random() < _SHAM_SHARE
        off_disc = labels["disc"][0] < 64 if "disc" in labels else True
        masks = {
            head: cut.plane(mask, 2) * off_disc
            for head in PASTED
            if head in donor.labels and (mask := donor.labels[head].mask) is not None
        }
        lesions = cut.plane(donor.pixels, border=self._background.tolist()).astype(np.float32)
        pasted = paste(pixels.astype(np.float32), lesions, masks, blur, is_sham, rng)
        for head in masks.keys() & labels.keys() if not is_sham else ():
            np.maximum(labels[head][0], masks[head], out=labels[head][0])
            if head == "whitening" and "patchy_whitening" in labels:
                labels["patchy_whitening"][1][cv2.dilate(masks[head], np.ones((7, 7))) > 0] = 0
        return np.asarray(pasted.clip(0, 255), np.uint8)


def lay_out(
    labels: dict[str, Any], heads: Any, shape: tuple[int, ...]
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Each head's target and weight, in the channels of the network's output of `shape`."""
    targets, weights = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for name, planes in labels.items():
        head: Head = heads[name]
        for plane, out in zip(planes, (targets, weights), strict=True):
            if head.stride == 1:
                for corner in range(4):
                    out[..., head.channel + corner] = plane[corner // 2 :: 2, corner % 2 :: 2]
            else:
                out[..., head.channel] = plane
    return targets, weights


def by_camera(examples: Sequence[Example]) -> NDArray[np.float64]:
    """Weights under which a camera's share grows only with the root of its photographs."""
    sizes = Counter(example.record.camera for example in examples)
    return np.array([sizes[example.record.camera] ** -0.5 for example in examples])


def _chances(pool: Sequence[Example], key: tuple[str, Origin]) -> NDArray[np.float64]:
    # A few eyes, young ones with sheen above all, hold most of the false alarms.
    weights = by_camera(pool) * np.array([len(example.spots[key]) for example in pool]) ** 0.7
    return np.asarray(weights / weights.sum())


def _with_stray_light(
    pixels: NDArray[Any], labels: dict[str, Any], rng: np.random.Generator
) -> NDArray[Any]:
    side, kind = len(pixels), rng.random()
    # Normalization amplifies blue most, since a retina has little of it.
    tint = np.array([rng.uniform(0.4, 1.1), 1, rng.uniform(1.1, 2.6)], np.float32)
    if kind < 0.05:
        shape = artifacts.lens_reflex(rng, side, log_uniform(rng, 12, 60))
        light = shape[..., None] * tint * log_uniform(rng, 12, 80)
    elif kind < 0.1:
        shape = artifacts.dust(rng, side, log_uniform(rng, 4, 24))[..., None]
        is_dark = rng.random() < 0.4
        light = shape * (-rng.uniform(0.06, 0.2) * pixels if is_dark else tint * rng.uniform(8, 35))
    elif kind < 0.14:  # the soft shadow of dust near the sensor
        shape = artifacts.lens_reflex(rng, side, log_uniform(rng, 6, 22))[..., None]
        light = -shape * pixels * rng.uniform(0.08, 0.25) * (1, rng.uniform(0.7, 1), rng.random())
    elif kind < 0.18:
        shape = artifacts.glare(rng, side, log_uniform(rng, 15, 90))
        light = shape[..., None] * tint * rng.uniform(130, 400)
        for target, _ in labels.values():
            target[cv2.resize(shape, target.shape) > 0.4] = 0
    else:
        return pixels
    return np.asarray((pixels + light).clip(0, 255), np.uint8)


def _as_another_camera(
    pixels: NDArray[Any], background: NDArray[Any], blur: float, rng: np.random.Generator
) -> NDArray[Any]:
    """Vary contrast, color, resolution, sharpness, noise and compression."""
    mix = np.diag(np.exp(rng.normal(0, 0.22) + rng.normal(0, [0.16, 0.08, 0.3])))
    mix += rng.normal(0, [[0.07], [0.04], [0.12]], (3, 3))
    shift = background - mix @ background + rng.normal(0, 2.5, 3)
    pixels = cv2.transform(pixels, np.column_stack([mix, shift]))
    size, sharpness = pixels.shape[:2], rng.random()
    is_coarse = blur < 1.5 and sharpness > 0.8
    if is_coarse:
        small = int(len(pixels) / rng.uniform(1.4, 2.8))
        pixels = cv2.resize(pixels, (small, small), interpolation=cv2.INTER_AREA)
    elif sharpness < 0.15:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 2))
    elif sharpness < 0.3:
        pixels = cv2.addWeighted(pixels, 1.8, cv2.GaussianBlur(pixels, (0, 0), 2), -0.8, 0)
    if rng.random() < 0.35:
        side = int(len(pixels) / rng.uniform(1, 2.5))
        noise = rng.standard_normal((side, side, 3), np.float32) * np.float32(rng.uniform(1, 7))
        pixels = cv2.add(pixels, cv2.resize(noise, pixels.shape[:2]), dtype=cv2.CV_8U)
    if rng.random() < (0.7 if is_coarse else 0.2):
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(30, 90))])
        pixels = np.asarray(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
