"""What a model's networks see in a labelled photograph, before any score or threshold is fitted."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from mrgpu.datasets.records import Record
from mrgpu.errors import UngradableError
from mrgpu.eye.grading.macula import hides_macula
from mrgpu.io.images import read_mask
from mrgpu.model.parts import MEASURES, Model
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.screening.describe import undecided
from mrgpu.screening.pipeline import Examination, Pipeline
from mrgpu.signs.detector import LesionDetector
from mrgpu.signs.fusion import fuse
from mrgpu.simulation import Scene, simulate
from mrgpu.simulation.wide import with_sheet
from mrgpu.training.scores import Lesions, score_of

_SIMULATION_STREAM = 2027  # keeps these simulations apart from those that are learned from


@dataclass(frozen=True)
class Observation:
    """`lesions` are the default method's candidates by sign, and are empty if the gate refuses the
    photograph. `misses` are the landmarks' errors in working pixels, infinite where not found.
    `disc_ratio` is the disc's diameter over the marked one, and `marked` counts marked hemorrhages.
    """

    record: Record
    lesions: Mapping[str, Lesions] = field(default_factory=dict)
    hides_macula: bool = False
    misses: Mapping[str, float] = field(default_factory=dict)
    disc_ratio: float | None = None
    marked: int | None = None

    def scores(self, model: Model) -> dict[str, float]:
        return {s: score_of(model.scorings[f"{s}/default"], own) for s, own in self.lesions.items()}

    def signs(self, model: Model, point: str) -> tuple[str, ...] | None:
        """The signs that screening would find, or None for an ungradable photograph."""
        signs = fuse(model.rules["default"][point], self.scores(model)).signs
        return signs if signs or (self.lesions and not self.hides_macula) else None


def observe(pipeline: Pipeline, retina: Retina, record: Record) -> Observation:
    try:
        share = check_quality(retina)
    except UngradableError:
        return Observation(record)
    found, frame = pipeline.detect(retina, "default"), retina.view.frame
    lesions = {
        sign: detector.measures(retina, blobs, *MEASURES)
        for sign, detector in pipeline.detectors.items()
        if isinstance(detector, LesionDetector) and (blobs := found[sign].blobs) is not None
    }
    finding = undecided("", Examination(retina, {}, pipeline.rule, share), keep_maps=False)
    centers = {
        "disc": (finding.disc_x, finding.disc_y),
        "fovea": (finding.fovea_x, finding.fovea_y),
    }
    misses = {
        name: math.inf if None in centers[name] else frame.scale * math.dist(centers[name], point)  # type: ignore[arg-type]
        for name, point in record.points.items()
    }
    seen = Observation(record, lesions, hides_macula(finding), misses)
    if (disc := record.masks.get("disc")) and finding.disc_diameter_px:
        diameter = 2 * math.sqrt(read_mask(disc, frame.shape).sum() / math.pi)
        seen = replace(seen, disc_ratio=finding.disc_diameter_px / diameter)
    if blood := record.masks.get("hemorrhage"):
        mask = read_mask(blood, frame.shape).astype(np.uint8)
        seen = replace(seen, marked=cv2.connectedComponents(mask)[0] - 1)
    return seen


def observe_simulated(pipeline: Pipeline, retina: Retina, record: Record) -> Observation:
    """A healthy photograph with all three signs simulated. In half, the whitening is a sheet."""
    scene, rng = Scene.of(retina), record.random(_SIMULATION_STREAM)
    signs = ["hemorrhage", "whitening", "discoloration"]
    if rng.random() < 0.5:
        scene, signs = with_sheet(scene, rng), signs[::2]
    edited = Retina(
        replace(retina.view, pixels=simulate(scene, signs, rng).pixels), pipeline.networks
    )
    return observe(pipeline, edited, replace(record, simulated=True, diseased=True))
