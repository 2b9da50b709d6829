"""The exact k-nearest-neighbor votes over splats: on the network's features, and on the papers'."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from mrgpu.model.parts import NEIGHBORS, Model
from mrgpu.retina.retina import Retina
from mrgpu.retina.splats.segment import Splats, sparse_splat_labels
from mrgpu_kernels.measure.regions import group, paint
from mrgpu_kernels.measure.tables import predict_linear, project, standardize_columns
from mrgpu_kernels.morphology.labelling import label
from mrgpu_kernels.neighbors.engines import Voter, make_voter
from mrgpu_kernels.pixels.arithmetic import any_at_least, weighted_sum
from mrgpu_kernels.pixels.resample import halve
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

STRIDE = 2
"""The network's splats lie in a plane this much smaller than the working frame, as its heads do."""


class SplatVote:
    """A model's references on one device. Each is indexed when it is first asked to vote."""

    def __init__(self, backend: Backend, model: Model, engine: str = "mrgpu") -> None:
        self._backend, self._model, self._engine = backend, model, engine
        self._loaded: dict[int, tuple[Voter, list[Array]]] = {}
        self._lock = threading.Lock()

    def on_paper_features(self, features: Array, k: int = NEIGHBORS) -> Array:
        """For each row of 43 features, the share of hemorrhage among its `k` nearest neighbors."""
        backend, reference = self._backend, self._model.reference
        voter, scaling = self._load(reference, reference.center, reference.spread)
        votes = voter.votes(standardize_columns(backend, features, *scaling), k)
        return self._share(votes, 1, min(k, len(reference.labels)))

    def map(self, retina: Retina, sign: str) -> Array:
        """A float32 working plane: the share of each splat's neighbors that show `sign`.

        The pooled features say nothing of wide lesions, so there it is the network's probability.
        """
        backend, reference = self._backend, self._model.pooled_reference
        assert reference, "a model whose scores use the vote has its reference"
        splats, votes = retina.shared(self._votes)
        shares = self._share(votes, 1 + reference.signs.index(sign), NEIGHBORS)
        plane = retina.enlarged(paint(backend, splats.labels, shares), STRIDE)
        for head in retina.wide_heads(self._model.combiners[sign].heads):
            retina.raise_to(plane, head)
        return plane

    def _votes(self, retina: Retina) -> tuple[Splats, Array]:
        backend, reference = self._backend, self._model.pooled_reference
        assert reference
        splats, pooled = pooled_splats(
            retina, self._model, reference.signs, reference.candidate_level
        )
        voter, projection = self._load(reference, reference.center, reference.projection)
        return splats, voter.votes(project(backend, pooled, *projection), NEIGHBORS)

    def _load(self, reference: Any, *arrays: Any) -> tuple[Voter, list[Array]]:
        with self._lock:
            if id(reference) not in self._loaded:
                points = reference.features.astype(np.float32)
                voter = make_voter(self._backend, self._engine, points, reference.labels)
                self._loaded[id(reference)] = voter, list(map(self._backend.upload, arrays))
            return self._loaded[id(reference)]

    def _share(self, votes: Array, label: int, k: int) -> Array:
        weights = (np.arange(votes.shape[1]) == label) / np.float32(k)
        return predict_linear(self._backend, votes, self._backend.send(weights.astype(np.float32)))


def pooled_splats(
    retina: Retina, model: Model, signs: Sequence[str], level: float
) -> tuple[Splats, Array]:
    """Splats of the candidate lesions alone, at `STRIDE`, and the network's mean features in each.

    A candidate is where one of the `signs` has a probability of `level` or more. A vote anywhere
    else could not change the answer.
    """
    backend = retina.backend
    heads = [h for sign in signs for h in model.combiners[sign].heads]
    logits = [retina.coarse_logits(h) for h in heads if retina.networks.stride(h) == STRIDE]
    mask = any_at_least(backend, logits, [math.log(level / (1 - level))] * len(logits))
    green = halve(backend, retina.planes[1])
    cut = sparse_splat_labels(backend, green, mask, float(retina.background[1]))
    # A candidate that is too small to hold a marker is a splat of its own.
    labels, count = label(backend, weighted_sum(backend, [cut, mask], [1, 1]))
    splats = Splats(labels, group(backend, labels, count))
    return splats, retina.activations(0).pool(splats.regions, labels.shape)
