"""Fitting the papers' classifiers: the reference splats of the kNN vote, and each PLS."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.datasets.records import Label
from mrgpu.model.parts import NEIGHBORS, Model, Reference
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import region_means
from mrgpu.signs.detector import LesionDetector, unit_shares
from mrgpu.training.linear import fit_pls

# Negative and positive rows from each photograph. PLS does better with classes of like size.
_PLS_ROWS = {"whitening": (80, 60), "discoloration": (200, 100)}
_MOST_PLS_ROWS = (70_000, 30_000)
_PLS_COMPONENTS = 12
_FEWEST = 3  # photographs of each class, for the image-level PLS


@dataclass(frozen=True)
class Table:
    """The splats or vessel segments of one photograph whose label is known."""

    features: NDArray[np.float32]
    labels: NDArray[np.bool_]


def tabulate(
    retina: Retina, detector: LesionDetector, label: Label, rng: np.random.Generator
) -> Table:
    """A unit is positive when over half of it lies in the mask."""
    backend, sign, units = retina.backend, detector.sign, retina.shared(detector.units)
    features = backend.download(units.features)
    labels, known = np.zeros(len(features), bool), np.ones(len(features), bool)
    if label.mask is not None:
        labels = unit_shares(backend, units, label.mask) > 0.5
    if label.known is not None:
        known = unit_shares(backend, units, label.known) > 0.9
    if sign == "whitening":  # Screening blanks the disc, so nothing need be learned of it.
        known &= region_means(backend, units.regions, retina.probability("disc")) < 0.5
    rows = np.flatnonzero(known)
    if sign in _PLS_ROWS:
        rows = rows[_sample(labels[rows], _PLS_ROWS[sign], rng)]
    return Table(features[rows], labels[rows])


def fit_classifier(
    model: Model, sign: str, tables: Sequence[Table], rng: np.random.Generator
) -> Model:
    """`model` with the sign's classifier refitted, if the tables hold both classes."""
    if not any(t.labels.any() for t in tables) or all(t.labels.all() for t in tables):
        return model
    features = np.concatenate([table.features for table in tables])
    labels = np.concatenate([table.labels for table in tables])
    if sign == "hemorrhage":
        if len(labels) < NEIGHBORS:
            return model
        return replace(model, reference=_reference(features, labels))
    rows = _sample(labels, _MOST_PLS_ROWS, rng)
    pls = fit_pls(features[rows], labels[rows], _PLS_COMPONENTS, anova=sign == "discoloration")
    return replace(model, linear={**model.linear, f"{sign}/units": pls})


def fit_image_classifier(model: Model, rows: Sequence[tuple[NDArray[Any], bool]]) -> Model:
    """`model` with the PLS over each photograph's three features of whitening refitted."""
    labels = np.array([label for _, label in rows], bool)
    if min(labels.sum(), (~labels).sum()) < _FEWEST:
        return model
    pls = fit_pls(np.array([features for features, _ in rows]), labels, 2)
    linear = {**model.linear, "whitening/image": pls}
    return replace(model, linear=linear) if pls.weights.any() else model


def _reference(features: NDArray[Any], labels: NDArray[Any]) -> Reference:
    center = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.maximum(features.std(axis=0, dtype=np.float64), 1e-3).astype(np.float32)
    scaled = ((features - center) / spread).astype(np.float16)
    return Reference(scaled, labels.astype(np.uint8), center, spread)


def _sample(labels: NDArray[Any], most: tuple[int, int], rng: np.random.Generator) -> NDArray[Any]:
    chosen = [rng.permutation(np.flatnonzero(labels == kind))[: most[kind]] for kind in (0, 1)]
    return np.sort(np.concatenate(chosen))
