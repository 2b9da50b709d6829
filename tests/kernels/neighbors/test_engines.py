import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import neighbors

from mrgpu_kernels.neighbors.engines import make_voter
from mrgpu_kernels.runtime.cpu import CpuBackend


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(410, 6)).astype(np.float32)
    return rows[10:], rng.integers(0, 3, 400), rows[:10]


@pytest.mark.parametrize("engine", ["mrgpu", "sklearn", "cuml"])
@pytest.mark.parametrize("k", [7, 500])
def test_every_engine_votes_as_scikit_learns_classifier(backend, problem, monkeypatch, engine, k):
    # cuML needs a GPU. It has scikit-learn's interface, and that is all the adapter uses.
    monkeypatch.setitem(sys.modules, "cuml.neighbors", neighbors)
    points, classes, queries = problem
    voters = min(k, len(points))
    classifier = neighbors.KNeighborsClassifier(voters, algorithm="ball_tree").fit(points, classes)
    votes = make_voter(backend, engine, points, classes).votes(backend.upload(queries), k)
    assert votes.dtype == np.int32
    np.testing.assert_allclose(backend.download(votes) / voters, classifier.predict_proba(queries))


@pytest.mark.parametrize("engine", ["mrgpu", "sklearn"])
def test_a_photograph_without_splats_gets_no_votes(backend, problem, engine):
    points, classes, queries = problem
    votes = make_voter(backend, engine, points, classes).votes(backend.upload(queries[:0]), 7)
    assert votes.shape == (0, 3)


def test_an_unknown_engine_is_refused_with_the_choices(backend, problem):
    with pytest.raises(ValueError, match="mrgpu, sklearn, cuml, got 'faiss'"):
        make_voter(backend, "faiss", *problem[:2])


def test_threads_take_turns_with_a_librarys_estimator(problem, monkeypatch):
    busy = threading.Lock()

    class Fragile(neighbors.NearestNeighbors):
        def kneighbors(self, *args, **kwargs):
            assert busy.acquire(blocking=False), "two threads are in the estimator"
            time.sleep(0.01)
            busy.release()
            return super().kneighbors(*args, **kwargs)

    monkeypatch.setitem(sys.modules, "cuml.neighbors", SimpleNamespace(NearestNeighbors=Fragile))
    voter = make_voter(CpuBackend(), "cuml", *problem[:2])
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(voter.votes, [problem[2]] * 4, [7] * 4)
    np.testing.assert_array_equal(others, [first] * 3)
