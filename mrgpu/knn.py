"""The exact kNN vote as a scikit-learn classifier."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mrgpu.screening.device import open_backend
from mrgpu_kernels.neighbors.engines import make_voter

_FLOATS = [np.float64, np.float32]


class KnnVote(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The share of each class among a query's nearest reference rows, by Euclidean distance.

    Features are used as given, so standardize them first. The answer is that of a float64 brute
    force search in which ties go to the lower reference row. With fewer rows than `n_neighbors`,
    all of them vote.

    Parameters
    ----------
    n_neighbors : int
    engine : {"mrgpu", "sklearn", "cuml"}
        The other libraries' engines search by brute force, and have their own tie rules.
    device : {"auto", "cpu", "cuda"}
    threads : int, optional
        CPU threads. All cores by default.
    """

    def __init__(
        self,
        n_neighbors: int = 181,
        *,
        engine: str = "mrgpu",
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.engine = engine
        self.device = device
        self.threads = threads

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._checked_k()
        self._points, y = validate_data(self, X, y, dtype=_FLOATS, order="C", copy=True)
        check_classification_targets(y)
        self.classes_, self._classes = np.unique(y, return_inverse=True)
        self._load()
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        queries = validate_data(self, X, dtype=_FLOATS, order="C", reset=False)
        if self._voter is None:
            self._load()
        backend = self._backend
        votes = backend.download(self._voter.votes(backend.upload(queries), self._checked_k()))
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def __getstate__(self) -> dict[str, Any]:
        # Threads and device memory cannot travel. The index is rebuilt on first use.
        return {**super().__getstate__(), "_backend": None, "_voter": None}

    def _load(self) -> None:
        self._backend = open_backend(self.device, self.threads)
        self._voter: Any = make_voter(self._backend, self.engine, self._points, self._classes)

    def _checked_k(self) -> int:
        k: object = self.n_neighbors
        if not isinstance(k, Integral) or int(k) < 1:
            raise ValueError(f"n_neighbors must be a positive integer, got {k!r}")
        return int(k)
