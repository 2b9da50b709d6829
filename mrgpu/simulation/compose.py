"""Whole simulated photographs."""

from collections.abc import Collection

from numpy.random import Generator

from mrgpu.core.signs import SIGNS
from mrgpu.errors import MrgpuError
from mrgpu.simulation.blots import paint_hemorrhages, paint_separate_blots, paint_sham_blots
from mrgpu.simulation.branches import Tracer
from mrgpu.simulation.camera import change_camera, paint_dust
from mrgpu.simulation.canvas import Canvas
from mrgpu.simulation.discoloration import paint_discoloration, paint_sham_vessels
from mrgpu.simulation.reflex import paint_choroid, paint_macular_sheen, paint_vessel_sheen
from mrgpu.simulation.scene import Scene, Simulation
from mrgpu.simulation.whitening import paint_sham_whitening, paint_whitening


def simulate(scene: Scene, signs: Collection[str], rng: Generator) -> Simulation:
    """The scene with `signs` of random extent and strength, through a random camera.

    Sham edits, sheen, dust and glare are drawn without regard to `signs`, so that no trace of
    editing tells a positive from a negative. A scene with no vessels gets no discoloration.
    """
    if unknown := sorted(set(signs).difference(SIGNS)):
        raise MrgpuError(f"cannot simulate {', '.join(unknown)}: the signs are {', '.join(SIGNS)}")
    canvas = Canvas(scene, rng)
    paint_sham_blots(canvas)
    paint_sham_whitening(canvas)
    paint_sham_vessels(canvas, Tracer(canvas))
    if rng.random() < 0.2:
        paint_choroid(canvas)
    if "whitening" in signs:
        paint_whitening(canvas)
    if "discoloration" in signs:
        paint_discoloration(canvas, Tracer(canvas))
    if "hemorrhage" in signs:
        paint_hemorrhages(canvas)
    if rng.random() < 0.45:
        paint_vessel_sheen(canvas, Tracer(canvas))
    if rng.random() < 0.3:
        paint_macular_sheen(canvas)
    if rng.random() < 0.4:
        paint_dust(canvas)
    change_camera(canvas)
    return canvas.finish()


def add_blots(scene: Scene, count: int, rng: Generator, white_centered: int = 0) -> Simulation:
    """The scene with `count` clear, separate blots, `white_centered` of them so, and no other
    change. Raises `MrgpuError` if they do not fit."""
    if not 0 <= white_centered <= count:
        raise MrgpuError(f"cannot give white centers to {white_centered} of {count} blots")
    canvas = Canvas(scene, rng)
    paint_separate_blots(canvas, count, white_centered)
    return canvas.finish()
