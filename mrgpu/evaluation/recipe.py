"""The model card's figures, from photographs that each model neither learned nor was fitted to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from mrgpu.core.options import OPERATING_POINTS
from mrgpu.eye.grading.grades import SCALES
from mrgpu.model.parts import Model
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER
from mrgpu.training.observations import Observation

Tested = tuple[Model, Observation]


def card_figures(tested: Sequence[Tested]) -> dict[str, Any]:
    """By camera, and for all together. A share is given as [so many, out of]."""
    real = [pair for pair in tested if not pair[1].record.simulated]
    cameras = sorted({seen.record.camera for _, seen in real})
    groups = {camera: [p for p in real if p[1].record.camera == camera] for camera in cameras}
    groups |= {"all": real, "simulated": [pair for pair in tested if pair[1].record.simulated]}
    return {name: _figures(group) for name, group in groups.items() if group}


def _figures(tested: Sequence[Tested]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for kind, diseased in (("healthy", False), ("diseased", True)):
        own = [(model, seen) for model, seen in tested if seen.record.diseased is diseased]
        for point in OPERATING_POINTS if own else ():
            signs = [seen.signs(model, point) for model, seen in own]
            figures[f"{kind} flagged, {point}"] = _share([bool(each) for each in signs])
            if point == OPERATING_POINTS[0]:
                figures[f"{kind} ungradable"] = _share([each is None for each in signs])
                for sign in own[0][0].combiners:
                    figures[f"{kind} with {sign}"] = _share([sign in (s or ()) for s in signs])
    graded = [(m, seen) for m, seen in tested if seen.lesions and seen.record.diseased is not None]
    if len(set(labels := [seen.record.diseased for _, seen in graded])) > 1:
        scores = [seen.scores(model)["hemorrhage"] for model, seen in graded]
        figures["hemorrhage AUC"] = round(float(roc_auc_score(labels, scores)), 3)
    for name in ("disc", "fovea"):
        if misses := [seen.misses[name] for _, seen in tested if name in seen.misses]:
            figures[f"{name} found"] = _share([miss <= USUAL_DISC_DIAMETER / 2 for miss in misses])
    if ratios := [seen.disc_ratio for _, seen in tested if seen.disc_ratio]:
        figures["disc over marked, least and most"] = np.round(
            [min(ratios), max(ratios)], 2
        ).tolist()
    if marked := [(model, seen) for model, seen in tested if seen.marked]:
        counts = np.array([(_count(model, seen), seen.marked) for model, seen in marked])
        levels = np.searchsorted((0, *SCALES["hemorrhages"].cutoffs), counts)
        kappa = cohen_kappa_score(*levels.T, labels=range(5), weights="quadratic")
        figures["hemorrhages counted and marked"] = counts.sum(axis=0).tolist()
        figures["hemorrhage kappa"] = round(float(kappa), 3)
    return figures


def _share(flags: Sequence[bool]) -> list[int]:
    return [sum(flags), len(flags)]


def _count(model: Model, seen: Observation) -> int:
    if "hemorrhage" not in (seen.signs(model, OPERATING_POINTS[0]) or ()):
        return 0
    level = model.scorings["hemorrhage/default"].clear_level
    return max(1, int((seen.lesions["hemorrhage"]["likelihood"] >= level).sum()))
