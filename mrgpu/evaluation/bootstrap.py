"""95% intervals by resampling patients, each with all of their photographs."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from mrgpu.evaluation.curves import Floats, ratio

RESAMPLES = 1000

Figures = dict[str, Any]


@dataclass(frozen=True)
class Sample[Item]:
    """Items with `weights` (1 + resamples, items). The first row is the sample as it was seen, so
    whatever is computed from the weights is an estimate followed by its resampled values."""

    items: Sequence[Item]
    weights: Floats

    def where(self, wanted: Callable[[Item], object]) -> "Sample[Item]":
        kept = [i for i, item in enumerate(self.items) if wanted(item)]
        return Sample([self.items[i] for i in kept], self.weights[:, kept])

    def total(self, value: Callable[[Item], ArrayLike]) -> Floats:
        values = np.array([value(item) for item in self.items], np.float64)
        return np.tensordot(self.weights, values, 1)

    @property
    def sizes(self) -> Floats:
        return np.asarray(self.weights.sum(axis=1))


def patient_draws(patients: int, seed: int) -> NDArray[np.uint8]:
    """(1 + resamples, patients): how often each is drawn. The first row has each once."""
    rng, chances = np.random.default_rng(seed), np.full(patients, 1 / patients)
    draws = np.ones((1 + RESAMPLES, patients), np.uint8)
    for row in draws[1:]:
        row[:] = rng.multinomial(patients, chances)
    return draws


def patient_weights(patients: Sequence[str], photographs: Sequence[Hashable], seed: int) -> Floats:
    """Weights for a `Sample`. The tests of a photograph that several folds held out share one."""
    names, patient = np.unique(patients, return_inverse=True)
    tests = Counter(photographs)
    weights = patient_draws(len(names), seed)[:, patient]
    return ratio(weights, [tests[photograph] for photograph in photographs])


def figures(**values: Floats) -> Figures:
    """Each estimate under its name and its interval under name_ci, or None where undefined."""
    out: Figures = {}
    for name, draws in values.items():
        defined = draws[1:][np.isfinite(draws[1:])]
        known = np.isfinite(draws[0]) and len(defined)
        out[name] = round(float(draws[0]), 4) if known else None
        out[f"{name}_ci"] = np.percentile(defined, [2.5, 97.5]).round(4).tolist() if known else None
    return out


def share[Item](sample: Sample[Item], counted: Callable[[Item], bool]) -> Figures:
    """How many of the sample are `counted`."""
    return share_of(sample.total(counted), sample.sizes)


def share_of(counts: Floats, sizes: Floats) -> Figures:
    """From counts as seen and in each resample.

    Resampling 0 of 14 always gives 0, so the interval is widened to take in Clopper and Pearson's.
    """
    out: Figures = {"count": number(counts[0]), "of": number(sizes[0])}
    out |= figures(share=ratio(counts, sizes))
    if out["share_ci"]:
        yes, no = out["count"], out["of"] - out["count"]
        low = betaincinv(yes, no + 1, 0.025) if yes else 0
        high = betaincinv(yes + 1, no, 0.975) if no else 1
        ends = [*out["share_ci"], low, high]
        out["share_ci"] = [round(float(min(ends)), 4), round(float(max(ends)), 4)]
    return out


def with_interval(values: Figures, key: str, digits: int = 3) -> str | None:
    """One of the `figures` as text."""
    if values.get(key) is None:
        return None
    low, high = values[f"{key}_ci"]
    if low == high:  # Resampling a few flawless results gives flawless results.
        return f"{values[key]:z.{digits}f} (no interval)"
    return f"{values[key]:z.{digits}f} ({low:z.{digits}f} to {high:z.{digits}f})"


def number(count: float) -> float:
    """A weighted count, which is whole unless folds disagree about a photograph that they share."""
    count = round(float(count), 2)
    return int(count) if count.is_integer() else count
