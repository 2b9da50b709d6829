"""The photograph being painted, and the one blending operation that lesions and shams share."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mrgpu.simulation.scene import Scene, Simulation
from mrgpu.simulation.texture import blur, log_uniform, ramp, rotation

Region = tuple[Any, Any]
"""Rows and columns of some pixels: two slices, or two arrays."""

_GRAIN_TILE = 96
_VISIBLE = 8  # the least contrast of a lesion, in median swings of the healthy ground
_BRIGHTNESS = np.array([0.15, 0.7, 0], np.float32)


@dataclass(frozen=True)
class Window:
    """A `region` of the frame, with each pixel's offset `x`, `y` from a point of interest."""

    region: Region
    x: NDArray[np.float32]
    y: NDArray[np.float32]

    @property
    def shape(self) -> tuple[int, int]:
        return self.y.size, self.x.size

    def distance(self, stretch: float = 1, angle: float = 0) -> NDArray[Any]:
        """Distance from the point, with contours `stretch` times longer along `angle`."""
        (a, b), (c, d) = (rotation(angle) * [[stretch**-0.5], [stretch**0.5]]).tolist()
        return np.asarray(np.sqrt((a * self.x + b * self.y) ** 2 + (c * self.x + d * self.y) ** 2))


class Canvas:
    """float32 RGB `pixels`, their mean `color`, and the `ground`: the retina without vessels."""

    def __init__(self, scene: Scene, rng: Generator) -> None:
        self.scene = scene
        self.rng = rng
        self.pixels = scene.view.pixels.astype(np.float32)
        self.ground = _ground(scene)
        self.covers: dict[str, NDArray[np.uint8]] = {}
        self._spots = 4 * np.argwhere(scene.open_retina[::4, ::4])[:, ::-1]
        self.color = np.array(cv2.mean(scene.view.pixels, scene.view.mask)[:3], np.float32)
        self._grain = self._sample_grain()
        green = self.ground[::4, ::4, 1] + 1
        swing = np.abs(green / blur(green, 8) - 1)
        self._mottling = float(np.median(swing[scene.open_retina[::4, ::4] > 0]))

    def contrast(self, faintest: float, strongest: float) -> float:
        """A lesion's random contrast, raised on a mottled retina that would hide a faint one."""
        floor = min(max(faintest, _VISIBLE * self._mottling), 0.7 * strongest)
        return log_uniform(self.rng, floor, strongest)

    def spot(self) -> NDArray[Any]:
        """A random x, y on the open retina."""
        return np.asarray(self.rng.choice(self._spots) + self.rng.random(2))

    def spot_near(self, center: Any, spread: float) -> NDArray[Any]:
        """A random x, y on the open retina, about `spread` from `center`."""
        wanted = center + self.rng.normal(0, spread, 2)
        x, y = (self._spots - wanted).T
        return np.asarray(self._spots[np.argmin(x * x + y * y)] + self.rng.random(2))

    def window(self, center: Any, reach: float) -> Window:
        size = self.pixels.shape[1::-1]
        left, top = np.clip(np.subtract(center, reach), 0, np.subtract(size, 1)).astype(int)
        right, bottom = np.clip(np.add(center, reach + 1), 1, size).astype(int)
        x, y = np.arange(left, right) - center[0], np.arange(top, bottom)[:, None] - center[1]
        region = slice(top, bottom), slice(left, right)
        return Window(region, x.astype(np.float32), y.astype(np.float32))

    def blend(self, region: Region, alpha: NDArray[Any], change: Any, opacity: float = 0) -> None:
        """Add the RGB `change`, and hide the share `opacity` of the detail beneath, by `alpha`.

        Hiding detail would hide the camera's noise too, so as much of it is put back.
        """
        alpha = (alpha * self.scene.view.mask[region]).astype(np.float32)[..., None]
        pixels = self.pixels[region]
        if opacity:
            change = change + opacity * (self.ground[region] - pixels)
            rows, columns = np.ogrid[region] if isinstance(region[0], slice) else region
            down, right = self.rng.integers(_GRAIN_TILE, size=2)
            grain = self._grain[(rows + down) % _GRAIN_TILE, (columns + right) % _GRAIN_TILE]
            pixels = pixels + np.sqrt(np.maximum(1 - (1 - opacity * alpha) ** 2, 0)) * grain
        self.pixels[region] = pixels + alpha * change

    def mark(self, head: str, region: Region, cover: NDArray[Any]) -> None:
        plane = self.covers.setdefault(head, np.zeros_like(self.scene.view.mask))
        plane[region] = np.maximum(plane[region], _bytes(cover) * self.scene.view.mask[region])

    def unmark(self, heads: tuple[str, ...], region: Region, cover: NDArray[Any]) -> None:
        """Take from `heads` what has been painted over."""
        for head in self.covers.keys() & heads:
            self.covers[head][region] = np.minimum(self.covers[head][region], 255 - _bytes(cover))

    def pallor(self, region: Region, contrast: float, tint: NDArray[Any]) -> NDArray[Any]:
        """The change that a white thing makes, in step with the light that falls there.

        A dark ground is partly pigment, which does not dim what lies in front of it.
        """
        light = (0.65 * self.ground[region] + 0.35 * self.color) @ _BRIGHTNESS
        return np.asarray((contrast * light)[..., None] * tint)

    def white(self) -> NDArray[np.float32]:
        """A tint from cream to bluish grey. A camera that records little blue shows it yellower."""
        blueness = min(0.25 + 1.6 * self.color[2] / (self.color[1] + 1), 1)
        return np.array(
            [self.rng.uniform(0.3, 1.25), 1, blueness * self.rng.uniform(0.3, 1.25)], np.float32
        )

    def vessel_shadow(self, region: Region) -> NDArray[Any]:
        """0 to 1: how much blood the photograph shows, which is finer than any mask of it."""
        green = self.scene.view.pixels[region][..., 1] / (self.ground[region][..., 1] + 1)
        return blur(ramp(green, 0.99, 0.84) * self.scene.near_vessels[region], 0.9)

    def finish(self) -> Simulation:
        pixels = np.rint(np.clip(self.pixels, 0, 255, out=self.pixels)).astype(np.uint8)
        return Simulation(pixels, {h: c for h, c in self.covers.items() if c.max() > 127})

    def _sample_grain(self) -> NDArray[Any]:
        """A tile of the photograph's own noise, clipped and shuffled to leave no anatomy in it."""
        center = self.spot_near(self._spots.mean(axis=0), 100).tolist()
        tile = cv2.getRectSubPix(self.pixels, (_GRAIN_TILE + 1,) * 2, np.rint(center))[1:, 1:]
        grain = (tile - blur(tile, 1.2)).reshape(-1, 3)
        limit = 3 * np.median(np.abs(grain), axis=0)
        shuffled = np.clip(grain, -limit, limit)[self.rng.permutation(len(grain))]
        return np.asarray(1.8 * blur(shuffled.reshape(tile.shape), 0.6))  # The blur halves it.


def _bytes(cover: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(np.rint(255 * cover), np.uint8)


def _ground(scene: Scene) -> NDArray[Any]:
    def smooth(image: NDArray[Any]) -> NDArray[Any]:
        small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        small = small.astype(np.float32)
        return np.asarray(blur(small, 1.2) + 0.02 * blur(small, 5))  # The wide part spans veins.

    clear = scene.view.mask & (1 - scene.near_vessels)
    total = smooth(cv2.copyTo(scene.view.pixels, clear, np.zeros_like(scene.view.pixels)))
    weight = smooth(clear * np.uint8(255))[..., None] / 255
    return np.asarray(cv2.resize(total / (weight + 1e-6), scene.view.mask.shape[::-1]))
