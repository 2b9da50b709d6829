"""Running every stage over held-out photographs, and scoring each against its labels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.core.options import METHODS, OPERATING_POINTS
from mrgpu.core.parallel import ordered_map
from mrgpu.core.progress import with_progress
from mrgpu.datasets.records import Record
from mrgpu.errors import UngradableError, UnreadableImageError
from mrgpu.evaluation.curves import ROC_LEVELS, Floats, binned
from mrgpu.evaluation.lesions import TrueLesions
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.results import FUSED, Overlap, Result
from mrgpu.evaluation.truth import Truth, tally
from mrgpu.model.parts import Model
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.anatomy.vessels import vessel_map
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu.screening.device import open_backend, thread_budget
from mrgpu.screening.pipeline import Pipeline, Settings
from mrgpu.signs.blobs import region_means
from mrgpu.signs.detector import Detection, LesionDetector, unit_shares
from mrgpu.signs.fusion import fuse
from mrgpu.signs.hemorrhage.detector import HemorrhageDetector
from mrgpu.simulation import Scene, simulate

Fold = tuple[Model, Sequence[Record]]
"""A model, and the records to test it on."""

# Taken in turn: each sign alone is the hardest case, and every third has sham edits only.
_ALL = ("hemorrhage", "whitening", "discoloration")  # those that can be simulated
_SIMULATED = ((), _ALL[:1], _ALL[1:2], (), _ALL[2:], _ALL[:2], (), _ALL[1:], _ALL[::2])
_SIMULATION_STREAM = 2017  # keeps these simulations apart from training's

_Detections = dict[tuple[str, str], Detection]


def measure_folds(folds: Iterable[Fold], plan: Plan) -> Iterator[Result]:
    backend, threads = open_backend(plan.device, 1), thread_budget(plan.threads)
    made = 0
    for fold, (model, records) in enumerate(folds, 1):
        jobs = []
        pipeline = Pipeline(backend, model, Settings())
        for record in records:
            turns = range(made, made + plan.simulations * (record.diseased is False))
            made += len(turns)
            jobs.append(partial(_measure, pipeline, Result(record, fold), plan, turns))
        results = ordered_map(backend.admit, jobs, threads)
        yield from with_progress(results, len(jobs), "photograph", f"testing fold {fold}")


def _measure(pipeline: Pipeline, result: Result, plan: Plan, turns: range) -> Result:
    record = result.record
    try:
        retina = pipeline.read(record.image, record.field_degrees)
        check_quality(retina)
    except UngradableError as error:
        return replace(result, status="ungradable", reason=str(error))
    except UnreadableImageError as error:
        return replace(result, status="error", reason=str(error))
    result, found = _screen(pipeline, retina, result)
    truth: dict[str, bool | None] = {}
    overlaps: dict[tuple[str, str], Overlap] = {}
    neighbors = {}
    for sign, detector in pipeline.detectors.items():
        if sign in record.masks and isinstance(detector, LesionDetector):
            marked = Truth(record, sign, retina.view)
            truth[sign] = marked.present
            overlaps |= _overlaps(detector, retina, record, marked, found)
            if isinstance(detector, HemorrhageDetector):
                neighbors = _sweep_neighbors(detector, retina, marked, plan.neighbors)
    truth[FUSED] = record.diseased
    return replace(
        result,
        seen=record.digest in pipeline.model.provenance.photographs,
        truth={name: value for name, value in truth.items() if value is not None},
        overlaps=overlaps,
        neighbors=neighbors,
        vessels=_vessels(retina, record),
        landmarks=_landmarks(retina, record),
        simulations=tuple(_simulations(pipeline, retina, result, plan.seed, turns)),
    )


def _screen(pipeline: Pipeline, retina: Retina, result: Result) -> tuple[Result, _Detections]:
    """Every stage's scores, and every method's decisions."""
    detectors, model = pipeline.detectors, pipeline.model
    found = {
        (sign, stage): detector.detect(retina, stage)
        for sign, detector in detectors.items()
        if isinstance(detector, LesionDetector)
        for stage in detector.stages
    }
    scores = {key: detection.score for key, detection in found.items()}
    flags = {}
    for method in METHODS:
        assessed = model.rules[method][OPERATING_POINTS[0]].thresholds
        own = {
            sign: scores[sign, detector.stage_of_method[method]]
            if isinstance(detector, LesionDetector)
            else detector.assess(retina, method).score
            for sign, detector in detectors.items()
            if sign in assessed
        }
        for point in reversed(OPERATING_POINTS):  # The default one's score is kept.
            verdict = fuse(model.rules[method][point], own)
            scores[FUSED, method] = verdict.score
            flags[FUSED, method, point] = bool(verdict.signs)
            flags |= {(sign, method, point): sign in verdict.signs for sign in own}
    counts = {key: len(detection.odds) for key, detection in found.items()}
    return replace(result, scores=scores, counts=counts, flags=flags), found


def _overlaps(
    detector: LesionDetector, retina: Retina, record: Record, truth: Truth, found: _Detections
) -> dict[tuple[str, str], Overlap]:
    backend, sign = retina.backend, detector.sign
    neutral = ~truth.judged & (retina.view.mask > 0)
    if sign == "hemorrhage" and record.masks.get("microaneurysm"):
        neutral |= Truth(record, "microaneurysm", retina.view).cover > 127
    lesions = TrueLesions((truth.cover > 127) & truth.judged, neutral)
    classes = _unit_classes(retina, detector, truth)
    overlaps = {}
    for stage in detector.stages:
        detection, cutoff = found[sign, stage], detector.model.scorings[f"{sign}/{stage}"].cutoff
        plane, blobs = backend.download(detection.map), detection.blobs
        assert blobs is not None
        unit_scores = region_means(backend, retina.shared(detector.units).regions, detection.map)
        overlaps[sign, stage] = Overlap(
            truth.pixels(plane, cutoff),
            tally(unit_scores, classes, cutoff, ROC_LEVELS),
            lesions.sweep(plane, detector.min_area),
            lesions.match(backend.download(blobs.labels), blobs.numbers),
        )
    return overlaps


def _unit_classes(retina: Retina, detector: LesionDetector, truth: Truth) -> NDArray[Any]:
    """(2, units): which splats or segments are negative, and which lie mostly in the mask."""
    units = retina.shared(detector.units)
    positive, judged = (
        unit_shares(retina.backend, units, plane) > 0.5
        for plane in (truth.cover, truth.judged * np.uint8(255))
    )
    return np.array([~positive & judged, positive & judged])


def _sweep_neighbors(
    detector: HemorrhageDetector, retina: Retina, truth: Truth, values: Sequence[int]
) -> dict[int, NDArray[np.float32]]:
    classes = _unit_classes(retina, detector, truth)
    votes = {k: retina.backend.download(detector.paper_votes(retina, k)) for k in values}
    return {k: binned(votes[k], classes, ROC_LEVELS) for k in values}


def _vessels(retina: Retina, record: Record) -> Floats | None:
    if not record.masks.get("vessels"):
        return None
    plane = retina.backend.download(retina.shared(vessel_map))
    return Truth(record, "vessels", retina.view).pixels(plane, 0.5).confusion


def _landmarks(retina: Retina, record: Record) -> dict[str, bool]:
    """Whether each marked center was found within the radius of a usual disc."""
    hits = {}
    for name, point in record.points.items():
        found = getattr(retina.shared(find_landmarks), name)
        true = retina.view.frame.to_working(np.array(point))
        hits[name] = found is not None and math.dist(found, true) <= USUAL_DISC_DIAMETER / 2
    return hits


def _simulations(
    pipeline: Pipeline, retina: Retina, real: Result, seed: int, turns: range
) -> Iterator[Result]:
    if not turns:
        return
    scene = Scene.of(retina)
    for turn in turns:
        rng = real.record.random(_SIMULATION_STREAM, seed, turn)
        made = simulate(scene, _SIMULATED[turn % len(_SIMULATED)], rng)
        shown = {s for s, own in pipeline.model.combiners.items() if made.covers.keys() & own.heads}
        truth = {sign: sign in shown for sign in _ALL} | {FUSED: bool(shown)}
        result = Result(real.record, real.fold, truth=truth)
        edited = Retina(replace(retina.view, pixels=made.pixels), pipeline.networks)
        try:
            check_quality(edited)
        except UngradableError as error:
            yield replace(result, status="ungradable", reason=str(error))
        else:
            yield _screen(pipeline, edited, result)[0]
