"""Fitting each sign's combiner, and the level at which each of its maps becomes lesions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.metrics import precision_recall_curve

from mrgpu.datasets.records import Label
from mrgpu.model.parts import Linear, Model
from mrgpu.retina.retina import Retina
from mrgpu.signs.detector import DEFAULT_STAGE, LesionDetector
from mrgpu.training.linear import fit_logistic
from mrgpu_kernels.pixels.arithmetic import Ramp, multiply

_PIXELS = 1500  # of each kind in each photograph
# A lesion's faint margin matters less than whether the lesion is found, so recall counts for more.
_RECALL_WEIGHT = 1.3


@dataclass(frozen=True)
class Pixels:
    """A sample of one photograph's pixels, each of which stands for `weights` of them."""

    evidence: NDArray[np.float32]
    allowed: NDArray[np.float32]
    maps: dict[str, NDArray[np.float32]]
    truth: NDArray[np.bool_]
    weights: NDArray[np.float64]


def sample_pixels(
    retina: Retina, detector: LesionDetector, label: Label, rng: np.random.Generator
) -> Pixels:
    """Lesions, their look-alikes and plain retina are sampled apart, as the first two are rare."""
    download = retina.backend.download
    evidence = [download(plane).ravel() for plane in detector.evidence(retina)]
    vetoes = [Ramp(retina.mask), *detector.vetoes(retina)]
    allowed = download(multiply(retina.backend, vetoes)).ravel()
    stages = [stage for stage in detector.stages if stage != DEFAULT_STAGE]
    maps = {stage: download(detector.map(retina, stage)).ravel() for stage in stages}
    known = retina.view.mask.ravel() > 0
    if label.known is not None:
        known &= label.known.ravel() > 127
    truth = np.zeros_like(known) if label.mask is None else label.mask.ravel() > 127
    suspect = maps["network"] > 0.02
    chosen, weights = [], []
    for kind in (truth, ~truth & suspect, ~truth & ~suspect):
        pool = np.flatnonzero(kind & known)
        chosen.append(rng.choice(pool, min(_PIXELS, len(pool)), replace=False))
        weights.append(np.full(len(chosen[-1]), len(pool) / max(1, len(chosen[-1]))))
    at = np.concatenate(chosen)
    return Pixels(
        np.column_stack([plane[at] for plane in evidence]),
        allowed[at],
        {stage: plane[at] for stage, plane in maps.items()},
        truth[at],
        np.concatenate(weights),
    )


def fit_combiner(model: Model, sign: str, samples: Sequence[Pixels]) -> Model:
    """`model` with the sign's combiner and cutoffs refitted, if the samples hold both classes."""
    if not any(s.truth.any() for s in samples) or all(s.truth.all() for s in samples):
        return model
    truth = np.concatenate([sample.truth for sample in samples])
    weights = _balanced_weights(samples)
    evidence = np.concatenate([sample.evidence for sample in samples])
    allowed = np.concatenate([sample.allowed for sample in samples])
    combiner = fit_logistic(evidence, truth, weights * allowed)
    maps = {stage: np.concatenate([s.maps[stage] for s in samples]) for stage in samples[0].maps}
    maps[DEFAULT_STAGE] = allowed * expit(evidence @ combiner.weights + combiner.bias)
    scorings = dict(model.scorings)
    for stage, values in maps.items():
        name = f"{sign}/{stage}"
        scorings[name] = replace(scorings[name], cutoff=_best_cutoff(values, truth, weights))
    combiners = {**model.combiners, sign: replace(model.combiners[sign], linear=combiner)}
    return replace(model, combiners=combiners, scorings=scorings)


def toward(base: Model, fitted: Model, sign: str, share: float) -> Model:
    """`fitted`, with the sign's combiner and its cutoff only `share` of the way from `base`."""
    if fitted is base:
        return base
    name = f"{sign}/{DEFAULT_STAGE}"

    def between(start: Any, end: Any) -> Any:
        return start + share * (end - start)

    old, new = base.combiners[sign].linear, fitted.combiners[sign].linear
    weights = between(old.weights, new.weights).astype(np.float32)
    combiner = replace(
        base.combiners[sign], linear=Linear(weights, float(between(old.bias, new.bias)))
    )
    cutoff = float(between(base.scorings[name].cutoff, fitted.scorings[name].cutoff))
    return replace(
        fitted,
        combiners={**fitted.combiners, sign: combiner},
        scorings={**fitted.scorings, name: replace(base.scorings[name], cutoff=cutoff)},
    )


def _balanced_weights(samples: Sequence[Pixels]) -> NDArray[np.float64]:
    """No photograph counts for more than the median one, or a vast lesion or mistake would set the
    combiner for all."""
    areas = np.array([s.weights[s.truth | (s.maps["network"] > 0.5)].sum() for s in samples])
    marked = np.array([s.truth.any() for s in samples])
    shares = np.minimum(1, np.median(areas[marked]) / np.maximum(areas, 1))
    return np.concatenate([s.weights * own for s, own in zip(samples, shares, strict=True)])


def _best_cutoff(values: NDArray[Any], truth: NDArray[Any], weights: NDArray[Any]) -> float:
    """The level with the best F-score over pixels."""
    precision, recall, levels = precision_recall_curve(truth, values, sample_weight=weights)
    score = precision * recall / np.maximum(_RECALL_WEIGHT**2 * precision + recall, 1e-12)
    return max(float(levels[np.argmax(score[:-1])]), 0.01)
