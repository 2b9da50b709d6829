"""From the results of single photographs to the contents of metrics.json."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from mrgpu import __version__
from mrgpu.core.options import METHODS, OPERATING_POINTS
from mrgpu.evaluation import curves, decisions
from mrgpu.evaluation.bootstrap import Figures, Sample, figures, number, patient_weights, share
from mrgpu.evaluation.located import located_figures, overlaps_of, unit_of
from mrgpu.evaluation.photographs import (
    decision_figures,
    flagged,
    ranking,
    ranking_figures,
)
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.results import FUSED, Result
from mrgpu.signs.detector import DEFAULT_STAGE
from mrgpu.signs.registry import lesion_detectors

DEFAULT_METHOD = METHODS[0]


def resample(results: Sequence[Result], seed: int) -> Sample[Result]:
    records = [result.record for result in results]
    patients, images = [r.patient for r in records], [r.image for r in records]
    return Sample(results, patient_weights(patients, images, seed))


def graded(sample: Sample[Result]) -> Sample[Result]:
    return sample.where(lambda result: result.status == "ok")


def summarize(sample: Sample[Result], plan: Plan) -> Figures:
    results, usable = sample.items, graded(sample)
    metrics = {
        "version": __version__,
        "plan": asdict(plan),
        "folds": len({result.fold for result in results}),
        "seen_in_training": sorted({str(result.record.image) for result in results if result.seen}),
        **_census(sample),
        **{sign: _sign(usable, sign, plan) for sign in lesion_detectors()},
        FUSED: _fused(usable, plan),
        **_anatomy(usable),
        "cameras": {
            camera: _camera(sample, camera, plan)
            for camera in sorted({result.record.camera for result in results})
        },
    }
    if plan.simulations:
        metrics["simulated"] = _simulated(sample, plan)
    return metrics


def _census(sample: Sample[Result]) -> Figures:
    def ungradable(result: Result) -> bool:
        return result.status == "ungradable"

    return {
        "photographs": number(sample.sizes[0]),
        "patients": len({result.record.patient for result in sample.items}),
        "errors": number(sample.total(lambda result: result.status == "error")[0]),
        "ungradable": share(sample, ungradable),
        "ungradable_in_diseased_eyes": share(sample.where(lambda r: r.record.diseased), ungradable),
    }


def _stage(sample: Sample[Result], sign: str, stage: str, plan: Plan) -> Figures:
    # Healthy eyes have few false positives, so many of them flatter a rate per image.
    diseased = sample.where(lambda r: r.truth.get(FUSED, any(r.truth.values())))
    return {
        **located_figures(overlaps_of(sample, sign, stage), unit_of(sign)),
        **ranking_figures(sample, sign, stage, plan),
        "in_diseased_eyes": located_figures(overlaps_of(diseased, sign, stage), unit_of(sign)),
    }


def _sign(sample: Sample[Result], sign: str, plan: Plan) -> Figures:
    detector = lesion_detectors()[sign]
    stages = {stage: _stage(sample, sign, stage, plan) for stage in detector.stages}
    for method, stage in detector.stage_of_method.items():
        stages[stage]["operating_points"] = decision_figures(sample, sign, method, plan)
    swept = {"neighbors": _neighbors(sample)} if "knn" in stages else {}
    return stages[DEFAULT_STAGE] | {"stages": stages} | swept


def _fused(sample: Sample[Result], plan: Plan) -> Figures:
    methods = {
        method: ranking_figures(sample, FUSED, method, plan)
        | {"operating_points": decision_figures(sample, FUSED, method, plan)}
        for method in METHODS
    }
    return methods[DEFAULT_METHOD] | {"methods": methods}


def _neighbors(sample: Sample[Result]) -> Figures:
    voted = sample.where(lambda result: result.neighbors)
    if not voted.items:
        return {}
    areas = curves.auc(voted.total(lambda result: list(result.neighbors.values())))
    return {str(k): figures(splat_auc=areas[:, i]) for i, k in enumerate(voted.items[0].neighbors)}


def _anatomy(sample: Sample[Result]) -> Figures:
    def found(name: str) -> Figures:
        marked = sample.where(lambda result: name in result.landmarks)
        return share(marked, lambda result: result.landmarks[name])

    out = {f"{name}_found": found(name) for name in ("disc", "fovea")}
    if (drawn := sample.where(lambda result: result.vessels is not None)).items:
        dice = decisions.dice(drawn.total(lambda result: np.asarray(result.vessels)))
        out["vessels"] = {"annotated": number(drawn.sizes[0])} | figures(dice=dice)
    return out


def _camera(sample: Sample[Result], camera: str, plan: Plan) -> Figures:
    own = sample.where(lambda result: result.record.camera == camera)
    usable = graded(own)
    return {
        **_census(own),
        **_flagged_eyes(usable),
        **{sign: _stage(usable, sign, DEFAULT_STAGE, plan) for sign in lesion_detectors()},
        FUSED: ranking_figures(usable, FUSED, DEFAULT_METHOD, plan),
        **_anatomy(usable),
    }


def _flagged_eyes(sample: Sample[Result]) -> Figures:
    return {
        f"{kind}_flagged": {
            point: flagged(sample, (FUSED, DEFAULT_METHOD, point), truth)
            for point in OPERATING_POINTS
        }
        for kind, truth in (("healthy", False), ("diseased", True))
    }


def _simulated(sample: Sample[Result], plan: Plan) -> Figures:
    """Each simulation is resampled with the patient whose eye it was made from."""
    owners = [i for i, result in enumerate(sample.items) for _ in result.simulations]
    made = Sample([s for r in sample.items for s in r.simulations], sample.weights[:, owners])
    usable = graded(made)

    def area(name: str, stage: str) -> Figures:
        return figures(image_auc=curves.auc(ranking(usable, name, lambda r: r.scores[name, stage])))

    out = {
        "note": "Simulated disease over real healthy eyes. No validation on malarial retinopathy.",
        "photographs": number(made.sizes[0]),
        "ungradable": share(made, lambda result: result.status == "ungradable"),
        **_flagged_eyes(usable),
    }
    for sign, detector in lesion_detectors().items():
        stages = {stage: area(sign, stage) for stage in detector.stages}
        out[sign] = stages[DEFAULT_STAGE] | {"stages": stages}
    methods = {method: area(FUSED, method) for method in METHODS}
    return out | {FUSED: methods[DEFAULT_METHOD] | {"methods": methods}}
