"""Random small pictures of whole photographs, for the context network."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.datasets.records import Label
from mrgpu.model.parts import SHRINK, Light, Segmenter
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER
from mrgpu.retina.frame import FIELD_PIXELS
from mrgpu.retina.light import Thumbnail, wide_color
from mrgpu.simulation import wide
from mrgpu.simulation.artifacts import distances
from mrgpu.simulation.texture import ramp
from mrgpu.training.cutting import Cut
from mrgpu.training.examples import FIELD, Example, Planes, halved
from mrgpu.training.patches import Sample, by_camera, lay_out

SIDE = 160
"""Pixels of the network's input, which hold a usual field."""

_FOVEA_RADIUS = 0.33  # disc diameters
_POOL_AREA = 1500  # pixels of a half-size mask: about a quarter of a disc


class OverviewSampler:
    """`paint` adds simulated sheets, pools and swollen discs."""

    def __init__(
        self, examples: Sequence[Example], light: Light, segmenter: Segmenter, paint: bool = True
    ) -> None:
        self._examples = [example for example in examples if not example.record.simulated]
        self._light, self._segmenter, self._paint = light, segmenter, paint
        by_people = [bool(e.record.points or e.record.masks.get("disc")) for e in self._examples]
        weights = by_camera(self._examples) * (1 + np.array(by_people))
        self._chances = weights / weights.sum()

    def __call__(self, rng: np.random.Generator) -> Sample:
        example = self._examples[rng.choice(len(self._examples), p=self._chances)]
        planes = example.planes()
        scene, cut = _scene(example, planes, rng)
        field = cv2.erode((scene.inside > 0.99).astype(np.uint8), np.ones((2, 2), np.uint8))
        known = halved(field * np.uint8(255))
        labels = _real_labels(example, planes, scene, cut, known)
        if self._paint and field.any():
            _paint(scene, example.record.diseased is False)
        for head, mask in scene.masks.items():
            target, weight = labels.get(head, (0 * known, 0 * known))
            painted = halved((255 * mask).astype(np.uint8))
            labels[head] = np.maximum(target, painted), np.maximum(weight, known * (painted > 0))
        image = wide_color(self._light, Thumbnail(np.rint(scene.pixels), field > 0))
        heads, channels = self._segmenter.heads, self._segmenter.network.layers[-1].channels
        labels = {head: labels[head] for head in labels if head in heads}
        image /= self._segmenter.spread
        return image, *lay_out(labels, heads, (*known.shape, channels))


def _scene(
    example: Example, planes: Planes, rng: np.random.Generator
) -> tuple[wide.SmallScene, Cut]:
    """At any zoom, because the scale is worked out from the landmarks."""
    (height, width), kind = planes.shape, rng.random()
    whole = FIELD_PIXELS / max(height, width)
    zoom = np.exp(rng.normal(0, 0.1))
    center: Any = (width / 2, height / 2)
    if kind < 0.12:
        zoom = rng.uniform(0.35, 0.8)
    elif kind < 0.4:
        zoom, center = rng.uniform(1, 1.9), rng.choice(example.spots[FIELD, "people"])
        center = (center + np.array([width, height]) / 2) / 2
    elif kind < 0.7 and abs(np.log(whole)) > 0.2:
        zoom *= whole  # as it looks before its field of view is known
    cut = Cut.around(center, height, 2 * SIDE, 2 * zoom / SHRINK, 0.04, rng)
    inside = halved(cut.plane(planes.colors.inside * np.float32(1)))
    if 0.12 <= kind < 0.4:
        inside *= distances(SIDE, [SIDE / 2] * 2) < FIELD_PIXELS / SHRINK / 2
    vessels = np.zeros_like(inside)
    if (label := planes.labels.get("vessels")) and label.mask is not None:
        vessels = halved(cut.plane(cv2.blur(label.mask, (2, 2)))) / np.float32(255)
    landmarks = example.landmarks
    points = (landmarks.disc, landmarks.fovea) if landmarks else (None, None)
    disc, fovea = (None if p is None else (cut.point(p) - 0.5) / 2 for p in points)
    unit = zoom / SHRINK * ((landmarks and landmarks.disc_diameter) or USUAL_DISC_DIAMETER)
    pixels = halved(cut.plane(planes.colors.pixels)).astype(np.float32)
    return wide.SmallScene(pixels, inside, vessels, disc, fovea, unit, rng), cut


def _real_labels(
    example: Example, planes: Planes, scene: wide.SmallScene, cut: Cut, known: NDArray[Any]
) -> dict[str, Any]:
    def circle(center: Any, radius: float) -> NDArray[Any]:
        edge = 0.75 / scene.unit
        return halved(
            (255 * ramp(scene.away(center), radius + edge, radius - edge)).astype(np.uint8)
        )

    def coarse(label: Label) -> tuple[NDArray[Any], ...]:
        fine = cut.label(label, np.full((cut.side,) * 2, 255, np.uint8))
        target, weight = (halved(halved(plane)) for plane in fine)
        return target, np.minimum(weight, known)

    record, labels = example.record, {}
    if record.masks.get("disc"):
        labels["disc_area"] = coarse(planes.labels["disc"])
    elif scene.disc is not None and example.landmarks:
        unsure = circle(scene.disc, 0.7) - circle(scene.disc, 0.35)
        weight = known // 2 if example.landmarks.disc_diameter else np.minimum(known, ~unsure)
        labels["disc_area"] = circle(scene.disc, 0.5), weight
    if scene.fovea is not None:
        weight = known if "fovea" in record.points else known // 2
        labels["fovea_area"] = circle(scene.fovea, _FOVEA_RADIUS), weight
    for head, name in (("sheet", "whitening"), ("pool", "hemorrhage")):
        if name in record.masks:
            labels[head] = coarse(_wide_part(planes.labels[name]))
        elif head == "sheet" and record.diseased:  # Exudates and laser scars are no sheets.
            labels[head] = 0 * known, known // 2
    return labels


def _wide_part(label: Label) -> Label:
    """Only a wide lesion is this network's to find. It is told nothing about the others."""
    if label.mask is None:
        return label
    _, regions, stats, _ = cv2.connectedComponentsWithStats((label.mask > 127).astype(np.uint8))
    is_wide = (stats[:, cv2.CC_STAT_AREA] >= _POOL_AREA)[np.asarray(regions, np.intp)]
    known = ~(label.mask * ~is_wide)
    return Label(label.mask * is_wide, known if label.known is None else known & label.known)


def _paint(scene: wide.SmallScene, is_healthy: bool) -> None:
    rng = scene.rng
    if scene.disc is not None and rng.random() < 0.15:
        wide.swell_disc(scene)
    elif scene.disc is not None and rng.random() < 0.1:
        wide.paint_atrophy(scene)
    if rng.random() < (0.5 if is_healthy else 0.15):
        wide.paint_sheet(scene, sham=rng.random() < 0.2)
    if rng.random() < 0.25:
        wide.paint_small_blots(scene)
    if rng.random() < 0.12:
        wide.paint_pool(scene)
    if rng.random() < 0.6:
        wide.paint_optics(scene)
    scene.pixels = scene.pixels.clip(0, 255).astype(np.float32)
