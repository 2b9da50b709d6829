"""Wide changes, painted on a small picture: sheets of whitening, pools of blood, a swollen disc,
and the faults of the optics that look like them."""

from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mrgpu.model.parts import SHRINK
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER
from mrgpu.simulation import artifacts
from mrgpu.simulation.artifacts import distances
from mrgpu.simulation.scene import Scene
from mrgpu.simulation.texture import blur, clouds, heading, log_uniform, noise, ramp

Plane = NDArray[np.float32]


@dataclass
class SmallScene:
    """Square float32 RGB `pixels` from 0 to 255, with the share of each that is `inside` the field
    and that is in `vessels`. Centers are x, y, and may lie outside it. `unit` is a disc diameter.
    `masks` gains what is painted, from 0 to 1."""

    pixels: Plane
    inside: Plane
    vessels: Plane
    disc: NDArray[Any] | None
    fovea: NDArray[Any] | None
    unit: float
    rng: Generator
    masks: dict[str, Plane] = field(default_factory=dict)

    def away(self, center: Any) -> Plane:
        """Each pixel's distance from `center`, in disc diameters."""
        return distances(len(self.pixels), center) / np.float32(self.unit)

    def along(self, origin: Any, angle: float) -> Plane:
        """How far each pixel lies from `origin` in the direction `angle`, in disc diameters."""
        x, y = (np.arange(len(self.pixels)) - np.reshape(origin, (2, 1))) * heading(angle)[:, None]
        return np.asarray((x + y[:, None]) / self.unit, np.float32)

    def clouds(self, size: float) -> Plane:
        return clouds(self.rng, self.inside.shape, max(size * self.unit, 2))

    def spot(self) -> NDArray[Any]:
        return np.asarray(self.rng.choice(np.argwhere(self.inside[::4, ::4] > 0)[:, ::-1] * 4.0))

    def ground(self, size: float) -> Plane:
        """The retina's color without its vessels and disc, smoothed over `size` disc diameters."""
        weight = self.inside * (1 - self.vessels) ** 2 + 1e-4
        if self.disc is not None:
            weight *= ramp(self.away(self.disc), 0.5, 0.7) + 1e-3
        total = cv2.pyrDown(np.dstack([self.pixels * weight[..., None], weight]))
        total = cv2.resize(blur(total, size * self.unit / 2), weight.shape)
        return np.asarray(total[..., :3] / total[..., 3:], np.float32)

    def mix(self, alpha: NDArray[Any], color: Any) -> None:
        self.pixels += alpha[..., None] * (color - self.pixels)


def paint_sheet(scene: SmallScene, sham: bool = False) -> None:
    """Ischemic whitening: opaque and cream, under sharp vessels, and sparing the fovea."""
    rng = scene.rng
    density = _territory(scene)
    if scene.fovea is not None:
        radius = rng.uniform(0.1, 0.3)
        density *= ramp(scene.away(scene.fovea), radius, radius + rng.uniform(0.06, 0.3))
    if scene.disc is not None:
        density *= ramp(scene.away(scene.disc), 0.45, rng.uniform(0.55, 0.9))
    green = 1 + log_uniform(rng, 0.2, 1.1)
    gain = np.array([1 + rng.uniform(-0.05, 0.3) * min(green - 0.6, 1), green, green])
    ground = scene.ground(log_uniform(rng, 0.4, 1.6))
    color = ground * (rng.uniform(0.96, 1.04) if sham else gain)
    if not sham:
        color[..., 2] = ground[..., 2] * log_uniform(rng, 0.6, 1.7)
        color[..., 2] += rng.uniform(0, 0.9) * (color[..., 1] - ground[..., 1])
        # Cream and grey, never green.
        color[..., 0] = np.maximum(color[..., 0], color[..., 1] * rng.uniform(0.9, 1.15))
    color *= 1 + rng.uniform(0.01, 0.06) * scene.clouds(rng.uniform(0.25, 1))[..., None]
    near = scene.ground(0.2)
    color += rng.uniform(0, 0.7) * (scene.pixels - near) * (1 - scene.vessels[..., None])
    sleeve = np.clip(rng.uniform(0, 2) * blur(scene.vessels, 1.2) - 0.15, 0, 0.6)
    scene.mix(density * (1 - sleeve) * (1 - rng.uniform(0.6, 1) * scene.vessels), color)
    if not sham:
        scene.masks["sheet"] = ramp(density, 0.25, 0.5)
        if scene.fovea is not None and rng.random() < 0.5:  # the cherry-red spot
            spot = ramp(scene.away(scene.fovea), 0.25, 0.08) * (blur(density, scene.unit / 3) > 0.3)
            scene.mix(spot, scene.pixels * rng.uniform([0.7, 0.55, 0.6], [1, 0.9, 1]))


def with_sheet(scene: Scene, rng: Generator) -> Scene:
    """A whole photograph with a sheet. It is painted small, and its change of color enlarged."""
    height, width = scene.view.mask.shape
    side = max(height, width)

    def small(plane: NDArray[Any]) -> Plane:
        square = cv2.copyMakeBorder(plane, 0, side - height, 0, side - width, cv2.BORDER_CONSTANT)
        size = (side // SHRINK,) * 2
        return np.asarray(cv2.resize(square.astype(np.float32), size, interpolation=cv2.INTER_AREA))

    before, inside, vessels = map(small, (scene.view.pixels, scene.view.mask, scene.vessels))
    disc, fovea = (None if p is None else np.divide(p, SHRINK) for p in (scene.disc, scene.fovea))
    unit = USUAL_DISC_DIAMETER / SHRINK
    paint_sheet(painted := SmallScene(before.copy(), inside, vessels, disc, fovea, unit, rng))
    gain = cv2.resize((painted.pixels + 1) / (before + 1), (side, side))[:height, :width]
    pixels = (scene.view.pixels * gain).clip(0, 255).astype(np.uint8)
    return replace(scene, view=replace(scene.view, pixels=pixels))


def _territory(scene: SmallScene) -> Plane:
    """From 0 to 1: the retina that a closed artery fed, or a field of confluent patches."""
    rng, kind = scene.rng, scene.rng.random()
    scallops = rng.uniform(0.04, 0.2) * scene.clouds(rng.uniform(0.25, 0.7))
    if scene.disc is None or scene.fovea is None or kind < 0.2:
        center, angle, stretch = scene.spot(), rng.uniform(0, np.pi), rng.uniform(1, 1.6)
        away = np.hypot(
            scene.along(center, angle) / stretch, scene.along(center, angle + np.pi / 2) * stretch
        )
        radius, softness = log_uniform(rng, 0.45, 1.5), rng.uniform(0.06, 0.25)
        shape = ramp(away + 1.5 * scallops, radius + softness, radius - softness)
    else:
        angle = float(np.arctan2(*(scene.fovea - scene.disc)[::-1]))
        temporal = scene.along(scene.fovea, angle)
        above = scene.along(scene.fovea, angle + rng.choice([-1, 1]) * np.pi / 2)
        if kind < 0.55:  # the central artery
            away = np.hypot((temporal + rng.uniform(0, 0.9)) / rng.uniform(1, 1.4), above)
            reach = rng.uniform(1.2, 3.2)
            shape = ramp(away + 2 * scallops, reach * rng.uniform(1.1, 1.6), reach * 0.45)
            if rng.random() < 0.25:  # A cilioretinal artery still feeds a tongue beside the disc.
                spared = np.hypot(
                    (temporal + 2) / rng.uniform(0.6, 1.8), above / rng.uniform(0.3, 0.8)
                )
                shape *= ramp(spared + 2 * scallops, 0.85, 1.15)
        else:  # a branch, which follows its arcade and stops at the horizontal through the fovea
            edge, softness = rng.choice([0, 0, rng.uniform(-0.3, 0.8)]), rng.uniform(0.05, 0.22)
            arch = np.minimum((temporal + 3.1) / 2, 1).clip(0.02) ** 0.6
            outer = (edge + rng.uniform(0.9, 2.8)) * arch
            shape = ramp(above + scallops, edge * arch - softness, edge * arch + softness)
            shape *= ramp(
                above + 2 * scallops - outer, rng.uniform(0.15, 0.7), -rng.uniform(0.1, 0.6)
            )
            end = rng.uniform(-0.3, 3)
            shape *= ramp(temporal + 2 * scallops, end + rng.uniform(0.4, 2), end - 0.4)
    if rng.random() < 0.3:
        shape *= ramp(scene.clouds(rng.uniform(0.25, 0.7)), -1.4, rng.uniform(-0.5, 0.6))
    return shape


def paint_pool(scene: SmallScene) -> None:
    """Blood that is too wide for a blot: deep red, sharp-edged, and sometimes settled level."""
    rng, center = scene.rng, scene.spot()
    radius, softness = log_uniform(rng, 0.4, 1.8), rng.uniform(0.03, 0.14)
    away = scene.away(center) + rng.uniform(0.03, 0.3) * radius * scene.clouds(0.7 * radius)
    shape = ramp(away, radius + softness, radius - softness)
    if rng.random() < 0.4:
        shape *= ramp(scene.along(center, rng.uniform(0, 2 * np.pi)), -0.05, 0.05)
    green = rng.uniform(0.25, 0.6)
    gain = np.array([green + rng.uniform(0.15, 0.45), green, green + rng.uniform(0, 0.35)])
    mottle = 1 + rng.uniform(0.02, 0.12) * scene.clouds(0.4)[..., None]
    scene.mix(shape * rng.uniform(0.85, 1), scene.ground(1.5) * gain * mottle)
    scene.masks["pool"] = shape
    if "sheet" in scene.masks:
        scene.masks["sheet"] *= 1 - shape


def paint_small_blots(scene: SmallScene) -> None:
    """Hemorrhages, some with white centers, that are neither pools nor cherry-red spots."""
    rng = scene.rng
    blood, centers = np.zeros((2, *scene.inside.shape), np.float32)
    centered_share, typical = rng.random(), log_uniform(rng, 0.05, 0.16)
    for _ in range(int(log_uniform(rng, 1, 30))):
        away = scene.away(scene.spot() + rng.random(2) * 4) / (typical * rng.uniform(0.6, 1.5))
        blood = np.maximum(blood, ramp(away, 1.3, 0.7))
        if rng.random() < centered_share:
            centers = np.maximum(centers, ramp(away, 0.7, 0.1))
    before = scene.pixels.copy()
    scene.mix(blood, before * rng.uniform([0.65, 0.4, 0.45], [0.92, 0.7, 0.9]))
    scene.mix(centers, before * rng.uniform([0.9, 0.9, 0.9], [1.1, 1.5, 1.5]))


def paint_atrophy(scene: SmallScene) -> None:
    """Thin retina around the disc of a myopic eye. Unlike a sheet it shows more of the choroid,
    down to bare sclera, and takes no notice of the fovea."""
    assert scene.disc is not None
    rng = scene.rng
    radius = log_uniform(rng, 0.65, 1.7)
    center = scene.disc + heading(rng.uniform(0, 2 * np.pi)) * scene.unit * (radius - 0.5) * 0.8
    away = scene.away(center) + rng.uniform(0.04, 0.2) * radius * scene.clouds(0.4)
    free = ramp(scene.away(scene.disc), 0.45, 0.55) * (1 - 0.8 * scene.vessels)
    detail = (scene.pixels - (ground := scene.ground(0.5))) * rng.uniform(1, 2)
    mottle = 1 + rng.uniform(0.04, 0.14) * scene.clouds(rng.uniform(0.08, 0.2))[..., None]
    lift = rng.uniform(0.1, 0.5) * rng.uniform([0.5, 0.8, 0.5], [1, 1.4, 1.4])
    scene.mix(free * ramp(away, 2 * radius, radius), (ground * (1 + lift) + detail) * mottle)
    if rng.random() < 0.6:
        sclera = (
            ground[..., :1] * rng.uniform(1.05, 1.5) * rng.uniform([1, 0.65, 0.35], [1, 0.9, 0.6])
        )
        bare = ramp(away, radius + 0.06, radius - 0.06) * rng.uniform(0.5, 1)
        scene.mix(free * bare, sclera * mottle)


def swell_disc(scene: SmallScene) -> None:
    """A blurred, pink or pale disc that spreads past its own margin. The cup may still shine."""
    rng = scene.rng
    away = scene.away(scene.disc) + 0.04 * scene.clouds(0.3)
    radius, softness = rng.uniform(0.5, 0.8), rng.uniform(0.1, 0.3)
    shape = ramp(away, radius + softness, radius - softness)
    if rng.random() < 0.5:
        shape *= 1 - 0.8 * ramp(away, rng.uniform(0.12, 0.25), 0.05)
    lift = rng.uniform(0.05, 0.6)
    color = scene.ground(0.8) * (1 + lift * rng.uniform([0.3, 0.6, 0.6], [0.9, 1.3, 2]))
    color *= 1 + 0.06 * scene.clouds(0.15)[..., None]
    scene.mix(shape * (1 - rng.uniform(0.4, 1) * scene.vessels) * rng.uniform(0.7, 1), color)


def paint_optics(scene: SmallScene) -> None:
    """Haze, shadow and glare. They lie over vessels and retina alike, which no lesion does."""
    rng, side = scene.rng, len(scene.pixels)
    light = float(np.average(scene.pixels[..., :2].mean(axis=2), weights=scene.inside + 1e-6))
    tint = rng.uniform([0.6, 0.8, 0.4], [1.2, 1, 1.2]).astype(np.float32)
    off_axis = distances(side, side * rng.normal(0.5, 0.1, 2)) / (side / 2)
    gain = 1 - rng.uniform(-0.1, 0.6) * ramp(off_axis, rng.uniform(0, 0.5), 1.3)
    stray = np.zeros_like(gain)
    if rng.random() < 0.25:
        gain *= np.exp(rng.uniform(0.05, 0.25) * noise(rng, gain.shape, rng.uniform(30, 80)))
    if rng.random() < 0.12:  # the shadow of a small pupil
        away = scene.away(scene.spot()) / rng.uniform(0.8, 3)
        gain *= 1 - rng.uniform(0.3, 0.9) * ramp(away, 1.3, rng.uniform(0, 0.5))
    if rng.random() < 0.25:
        haze = ramp(noise(rng, gain.shape, rng.uniform(35, 90)), -1.5, 1.5) * rng.uniform(0.1, 0.5)
        stray += haze
        gain *= 1 - rng.uniform(0, 0.8) * haze
    if rng.random() < 0.15:
        stray += rng.uniform(0.3, 1.5) * ramp(off_axis, rng.uniform(0.6, 0.95), 1.2)
    if rng.random() < 0.1:
        stray += rng.uniform(0.1, 1) * artifacts.lens_reflex(rng, side, rng.uniform(2, 14))
    scene.pixels *= gain[..., None]
    scene.pixels += light * stray[..., None] * tint
    if rng.random() < 0.1:
        shape = artifacts.glare(rng, side, log_uniform(rng, 5, 35))
        scene.pixels += shape[..., None] * tint * np.float32(rng.uniform(120, 400))
        for mask in scene.masks.values():
            mask *= shape < 0.4
    # Redder or greyer, and brighter or dimmer, as cameras differ.
    greying = rng.uniform(-0.1, 0.3)
    matrix = (1 - greying) * np.eye(3) + greying * np.array([[0.3, 0.6, 0.1]] * 3)
    matrix *= np.exp(rng.normal(-0.08, 0.25) + rng.normal(0, [[0.08], [0.1], [0.3]]))
    level = cv2.transform(scene.pixels.astype(np.float32), matrix).clip(0, 255) / 255
    scene.pixels = np.asarray(255 * level ** np.float32(np.exp(rng.normal(0, 0.13))), np.float32)
