"""Random training patches, altered as other cameras would show them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.model.architecture import HEADS, INPUT_SPREAD
from mrgpu.retina.light import BACKGROUND
from mrgpu.training.sheets import FIELD, MISTAKE, Sheet

# How often a patch is centered on each thing, in real and in simulated photographs. Lesions are
# rare, so chance would seldom show one.
_FOCUS = {
    "hemorrhage": (0.38, 0.04),
    "whitening": (0.15, 0),
    "patchy_whitening": (0, 0.07),
    "vessels": (0.13, 0.03),
    "white_center": (0.04, 0.04),
    "orange_vessel": (0.04, 0.08),
    "white_vessel": (0.04, 0.08),
    "exudate": (0.04, 0),
    "disc": (0.06, 0.01),
    "fovea": (0.05, 0.01),
    MISTAKE: (0.22, 0),
    FIELD: (0.12, 0.02),
}


class PatchSampler:
    """Cuts patches of `side` working pixels."""

    def __init__(self, sheets: Sequence[Sheet], side: int) -> None:
        self._side = side
        self._pools = [
            (name, pool)
            for name in _FOCUS
            for simulated in (False, True)
            if (pool := [s for s in sheets if s.simulated == simulated and name in s.spots])
        ]
        shares = np.array([_FOCUS[name][pool[0].simulated] for name, pool in self._pools])
        self._shares = shares / shares.sum()

    def batch(
        self, size: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
        """Network input (size, side, side, 3), then targets and their weights, both laid out as
        the network's output with channels last."""
        inputs, targets, weights = zip(*(self._patch(rng) for _ in range(size)), strict=True)
        scale = np.float32(1 / 255)
        return np.stack(inputs), np.stack(targets) * scale, np.stack(weights) * scale

    def _patch(self, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        name, pool = self._pools[rng.choice(len(self._pools), p=self._shares)]
        # A few eyes, young ones with reflex above all, hold most of the mistakes.
        spots = np.array([len(sheet.spots[name]) for sheet in pool])
        sheet = pool[rng.choice(len(pool), p=spots / spots.sum())]
        side, planes = self._side, sheet.open()
        # The scale is worked out from the landmarks, so they must be found at a wrong one too,
        # and at half of it in a glance. Their look-alikes must then be seen as small.
        distant = name in ("disc", "fovea") or (name in (FIELD, MISTAKE) and rng.random() < 0.2)
        zoom = np.exp(rng.normal(-0.35, 0.4) if distant else rng.normal(0.03, 0.18))
        transform = _placement(rng.choice(sheet.spots[name]), side, zoom, rng)

        def cut(plane: NDArray[Any], border: Any = 0) -> NDArray[Any]:
            return cv2.warpAffine(plane, transform, (side, side), borderValue=border)

        field = cut(planes.mask) * np.uint8(255)
        targets = np.zeros((side // 2, side // 2, len(HEADS) + 3), np.uint8)
        weights = np.zeros_like(targets)
        for channel, head in enumerate(HEADS):
            if label := planes.labels.get(head):
                _lay_out(
                    field if label.known is None else field & cut(label.known), channel, weights
                )
                if label.cover is not None:
                    _lay_out(cut(label.cover), channel, targets)
        if sheet.simulated:  # Its blots are large and easy, and would drown out the real ones.
            weights[..., HEADS.index("hemorrhage")] //= 3
        pixels = _as_another_camera(cut(planes.pixels, BACKGROUND.tolist()), rng)
        return cv2.copyTo(pixels, field, np.zeros_like(pixels)), targets, weights


def _lay_out(plane: NDArray[Any], channel: int, out: NDArray[np.uint8]) -> None:
    if channel < len(HEADS) - 1:
        out[..., channel] = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    else:
        for corner in range(4):
            out[..., channel + corner] = plane[corner // 2 :: 2, corner % 2 :: 2]


def _placement(
    spot: NDArray[Any], side: int, zoom: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    angle = rng.uniform(0, 2 * np.pi)
    turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn[0] *= rng.choice([-1, 1])
    return np.column_stack([turn, side * rng.uniform(0.15, 0.85, 2) - turn @ spot])


def _as_another_camera(pixels: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Vary contrast, color, sharpness, noise and compression; return network input."""
    mix = np.diag(np.exp(rng.normal(0, 0.22) + rng.normal(0, [0.25, 0.08, 0.35])))
    mix += rng.normal(0, [[0.12], [0.04], [0.12]], (3, 3))
    shift = BACKGROUND - mix @ BACKGROUND + rng.normal(0, 2.5, 3)
    pixels = cv2.transform(pixels, np.column_stack([mix, shift]))
    sharpness = rng.random()
    if sharpness < 0.25:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 2))
    elif sharpness < 0.4:
        pixels = cv2.addWeighted(pixels, 1.8, cv2.GaussianBlur(pixels, (0, 0), 2), -0.8, 0)
    if rng.random() < 0.4:
        side = int(len(pixels) / rng.uniform(1, 2.5))
        noise = rng.standard_normal((side, side, 3), np.float32) * np.float32(rng.uniform(1, 7))
        pixels = cv2.add(pixels, cv2.resize(noise, pixels.shape[:2]), dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(30, 90))])
        pixels = np.asarray(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR))
    to_input = np.column_stack([np.eye(3), -BACKGROUND]) / INPUT_SPREAD
    return cv2.transform(pixels.astype(np.float32), to_input)
