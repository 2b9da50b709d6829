"""The engines that can cast the kNN vote: ours, scikit-learn's and cuML's."""

import importlib
import threading
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.neighbors.kdtree import build_index
from mrgpu_kernels.neighbors.vote import TreeVoter
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

_LIBRARIES = {
    "sklearn": ("sklearn.neighbors", "scikit-learn"),
    "cuml": ("cuml.neighbors", "Linux, an NVIDIA GPU and mrgpu's extra cuml12 or cuml13"),
}
ENGINES = ("mrgpu", *_LIBRARIES)


class Voter(Protocol):
    def votes(self, queries: Array, k: int) -> Array:
        """int32 (queries, classes): how many of each query's `k` nearest rows are of each class."""


def make_voter(
    backend: Backend, engine: str, points: NDArray[Any], classes: NDArray[np.integer[Any]]
) -> Voter:
    """A voter over `points`, whose `classes` are numbered from 0."""
    if library := load_engine(engine):
        return LibraryVoter(backend, library, points, classes)
    return TreeVoter(backend, build_index(points, classes))


def load_engine(engine: str) -> ModuleType | None:
    """The engine's library, or None for ours. Raises `ValueError` if it cannot be had."""
    if engine not in ENGINES:
        raise ValueError(f"the kNN engine must be one of {', '.join(ENGINES)}, got {engine!r}")
    if engine not in _LIBRARIES:
        return None
    module, needs = _LIBRARIES[engine]
    try:
        return importlib.import_module(module)
    except (ImportError, RuntimeError) as error:  # cuML without its driver raises either.
        raise ValueError(f"the kNN engine {engine} needs {needs} ({error})") from error


class LibraryVoter:
    """Any library with scikit-learn's `NearestNeighbors`. Ties fall as that library lets them."""

    def __init__(
        self, backend: Backend, library: Any, points: NDArray[Any], classes: NDArray[Any]
    ) -> None:
        self._backend = backend
        self._points = points
        self._search = library.NearestNeighbors(algorithm="brute")
        self._fitted = False
        self._searching = threading.Lock()  # cuML's estimators are not safe between threads.
        self._members = classes[:, None] == np.arange(classes.max() + 1)

    def votes(self, queries: Array, k: int) -> Array:
        if queries.shape[0] == 0:  # The libraries refuse an empty table.
            return self._backend.zeros((0, self._members.shape[1]), np.int32)
        # Given NumPy arrays, both libraries answer with NumPy arrays.
        table = self._backend.download(queries).astype(self._points.dtype, copy=False)
        with self._searching:
            # Only now is the backend's GPU sure to be this thread's current one, which cuML uses.
            if not self._fitted:
                self._search.fit(self._points)
                self._fitted = True
            count = min(k, len(self._points))
            nearest = self._search.kneighbors(table, n_neighbors=count, return_distance=False)
        return self._backend.send(self._members[nearest].sum(axis=1, dtype=np.int32))
