"""Simulated views of one retina, cut from a real photograph, to measure registration with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from mrgpu.eye.warp import Points
from mrgpu.io.images import Source
from mrgpu.retina.frame import read_view

_FILL = 0.48  # the field's radius, as a share of the picture's width


@dataclass
class Field:
    """A round field of `size` pixels that shows `radius` source pixels around `center`.

    `turn` is in radians. `bend`, (3, 2), and `barrel` distort it, in units of the radius.
    """

    center: Points
    radius: float
    turn: float
    bend: NDArray[np.float64]
    barrel: float
    size: int = 800

    def to_source(self, points: ArrayLike) -> Points:
        unit = (np.asarray(points, float) - (self.size - 1) / 2) / (_FILL * self.size)
        x, y = unit[..., 0], unit[..., 1]
        bent = unit * (1 + self.barrel * (x * x + y * y - 1))[..., None]
        bent += np.stack([x * x, x * y, y * y], -1) @ self.bend
        cos, sin = np.cos(self.turn), np.sin(self.turn)
        return np.asarray(bent @ np.array([[cos, sin], [-sin, cos]]) * self.radius + self.center)

    def from_source(self, points: Points) -> Points:
        found = np.full(np.shape(points), self.size / 2)
        back = np.linalg.inv(self.to_source(found[:1] + np.eye(2)) - self.to_source(found[:1]))
        for _ in range(60):
            found = np.clip(found + (points - self.to_source(found)) @ back, -99, self.size + 99)
        return found

    def shows(self, points: Points, share: float = 1.0) -> NDArray[np.bool_]:
        return np.asarray(np.hypot(*(points - (self.size - 1) / 2).T) < share * _FILL * self.size)

    def photograph(
        self, source: NDArray[Any], rng: np.random.Generator, blur: float = 0.0, noise: float = 2.0
    ) -> NDArray[np.uint8]:
        """uint8 RGB, with its own exposure, color balance, vignette, slope of light and noise."""
        steps = (np.arange(self.size // 4) + 0.5) * 4 - 0.5
        coarse = self.to_source(np.stack(np.meshgrid(steps, steps), 2)).astype(np.float32)
        across, down = cv2.split(cv2.resize(coarse, (self.size,) * 2))
        pixels: NDArray[Any] = cv2.remap(source, across, down, cv2.INTER_LINEAR).astype(np.float32)
        if blur:
            pixels = cv2.GaussianBlur(pixels, (0, 0), blur)
        y, x = (np.indices((self.size,) * 2, np.float32) - (self.size - 1) / 2) / (
            _FILL * self.size
        )
        light = (1 - rng.uniform(0, 0.35) * (x * x + y * y)) * (1 + rng.uniform(-0.2, 0.2) * x)
        gain = rng.uniform(0.65, 1.1) * rng.uniform(0.92, 1.08, 3)
        pixels *= light[..., None] * gain.astype(np.float32)
        pixels += noise * rng.standard_normal(pixels.shape, np.float32)
        return np.asarray(pixels.clip(0, 255) * (x * x + y * y < 1)[..., None]).astype(np.uint8)


def random_field(
    rng: np.random.Generator,
    center: ArrayLike,
    radius: float,
    bend: float = 0.025,
    turn: float = 0.25,
    size: int = 800,
) -> Field:
    """With a turn and a distortion of at most these sizes."""
    return Field(
        np.asarray(center, float),
        radius * rng.uniform(0.97, 1.03),
        rng.uniform(-turn, turn),
        rng.uniform(-bend, bend, (3, 2)),
        rng.uniform(-bend, bend),
        size,
    )


def video_fields(width: int, count: int, rng: np.random.Generator) -> list[Field]:
    """A shaky sweep that spirals out from the middle of a source `width` pixels across."""
    progress = np.linspace(0, 1, count)
    path = 0.22 * width * np.sqrt(progress) * np.exp(4j * np.pi * progress)
    centers = np.column_stack([path.real, path.imag]) + rng.normal(
        width / 2, width / 150, (count, 2)
    )
    return [random_field(rng, center, 0.25 * width, turn=0.1, size=640) for center in centers]


def write_video_frames(source: Source, count: int, folder: Path, seed: int = 0) -> list[Path]:
    """JPEG files like the frames of a hand-held video of `source`, some of them blurred."""
    rng, pixels = np.random.default_rng(seed), read_view(source).pixels
    files = [folder / f"frame_{number:04}.jpg" for number in range(count)]
    folder.mkdir(parents=True, exist_ok=True)
    for file, field in zip(files, video_fields(min(pixels.shape[:2]), count, rng), strict=True):
        Image.fromarray(field.photograph(pixels, rng, rng.uniform(0, 1.5))).save(file, quality=85)
    return files
