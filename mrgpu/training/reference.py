"""The reference of the default vote: labelled splats, with their pooled network features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from mrgpu.model.parts import Model, PooledReference
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import region_means
from mrgpu.signs.vote import pooled_splats
from mrgpu.training.examples import Planes

CANDIDATE_LEVEL = 0.08
COMPONENTS = 32

Rows = tuple[NDArray[np.float32], NDArray[np.uint8]]
"""Pooled features (splats, channels), and the labels of `PooledReference`."""

_ROWS_PER_PHOTOGRAPH = 60  # of each class, so that no eye outvotes the others
_MOST_ROWS = 40_000


def labelled_splats(retina: Retina, model: Model, planes: Planes, rng: np.random.Generator) -> Rows:
    """A splat shows a sign when most of it is marked. It shows none when it is surely unmarked
    for every sign that the network sees in it. Other splats are left out."""
    backend, signs = retina.backend, tuple(model.combiners)
    splats, pooled = pooled_splats(retina, model, signs, CANDIDATE_LEVEL)

    def mean(plane: NDArray[Any]) -> NDArray[np.float32]:
        return region_means(backend, splats.regions, backend.upload(plane.astype(np.float32)))

    labels, is_plain = np.zeros(splats.count, np.uint8), np.ones(splats.count, bool)
    least = np.log(CANDIDATE_LEVEL / (1 - CANDIDATE_LEVEL))
    for number, sign in enumerate(signs, 1):
        for head in model.combiners[sign].heads:
            if head not in model.segmenters[0].heads:
                continue
            is_seen = mean(backend.download(retina.coarse_logits(head)) >= least) > 0
            if (label := planes.labels.get(head)) is None:
                is_plain &= ~is_seen
                continue
            if label.known is not None:
                is_plain &= ~is_seen | (mean(label.known == 255) > 0.9)
            if label.mask is not None:
                marked = mean(label.mask > 127)
                labels[marked > 0.5] = number
                is_plain &= marked == 0
    classes = [is_plain & (labels == 0), *(labels == n for n in range(1, len(signs) + 1))]
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(c))[:_ROWS_PER_PHOTOGRAPH] for c in classes]
    )
    return backend.download(pooled)[rows], labels[rows]


def fit_reference(photographs: Sequence[Rows], signs: Sequence[str], seed: int) -> PooledReference:
    """The features are standardized, and reduced to their principal components."""
    features, labels = (np.concatenate(part) for part in zip(*photographs, strict=True))
    rows = np.sort(np.random.default_rng(seed).permutation(len(labels))[:_MOST_ROWS])
    features, labels = features[rows], labels[rows]
    center, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-2)
    axes = (
        PCA(COMPONENTS, svd_solver="covariance_eigh").fit((features - center) / spread).components_
    )
    projection = np.ascontiguousarray(axes.T / spread[:, None], np.float32)
    reduced = ((features - center) @ projection).astype(np.float16)
    return PooledReference(reduced, labels, center, projection, tuple(signs), CANDIDATE_LEVEL)
