import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mrgpu_kernels.neighbors import vote
from mrgpu_kernels.neighbors.kdtree import build_index
from mrgpu_kernels.neighbors.vote import TreeVoter
from mrgpu_kernels.runtime.cpu import CpuBackend


def brute_force(points, classes, queries, k):
    """float64, with ties to the lower row."""
    nearest = cdist(queries, points, "sqeuclidean").argsort(axis=1, kind="stable")[:, :k]
    return [np.bincount(classes[rows], minlength=classes.max() + 1) for rows in nearest]


def assert_exact(backend, points, classes, queries, k):
    voter = TreeVoter(backend, build_index(points, classes))
    votes = backend.download(voter.votes(backend.upload(queries), k))
    np.testing.assert_array_equal(votes, brute_force(points, classes, queries, k))


def prunable(rng, count):
    return rng.normal(size=(count, 4)) @ rng.normal(size=(4, 43)) + rng.normal(0, 0.1, (count, 43))


def far_clusters(rng, count):
    """Neighbors are closer together than float32 can tell at the scale of the whole."""
    return 1e7 * rng.integers(0, 2, (count, 1)) + rng.normal(size=(count, 5))


KINDS = {
    "prunable": prunable,
    "no_pruning": lambda rng, count: rng.normal(size=(count, 60)),
    "one_feature": lambda rng, count: rng.normal(size=(count, 1)),
    "lattice_of_ties": lambda rng, count: rng.integers(0, 3, (count, 20)),
    "duplicates": lambda rng, count: rng.integers(0, 2, (count, 3)),
    "all_the_same": lambda rng, count: np.full((count, 4), 7),
    "constant_features": lambda rng, count: rng.normal(size=(count, 20)) * (np.arange(20) < 2) + 3,
    "far_clusters": far_clusters,
    "far_from_the_origin": lambda rng, count: 1e9 + rng.integers(0, 9999, (count, 3)),
    "huge": lambda rng, count: 1e30 * prunable(rng, count),
    "tiny": lambda rng, count: 1e-30 * prunable(rng, count),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_votes_are_those_of_brute_force(backend, kind, seed):
    rng = np.random.default_rng([seed, *kind.encode()])
    count, k = int(rng.integers(300, 2500)), [1, 2, 64, 181][seed]
    shares = [[0.5, 0.5], [0.2, 0.5, 0.3], [0.02, 0.98], [0.8, 0.2]][seed]
    rows = KINDS[kind](rng, count + 8).astype([np.float32, np.float64][seed % 2])
    classes = rng.choice(len(shares), count, p=shares)
    assert_exact(backend, rows[:count], classes, rows[-10:], k)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("k", "rare"), [(3, 0.4), (181, 0.005), (181, 0.2), (2500, 0.3)])
def test_trees_of_many_groups(kind, k, rare):
    rng = np.random.default_rng([k, *kind.encode()])
    count = int(rng.integers(7000, 16000))
    rows = KINDS[kind](rng, count + 20)
    classes = (rng.random(count) < rare).astype(int)
    assert_exact(CpuBackend(2), rows[:count], classes, rows[-25:], k)


def test_a_rare_class_that_keeps_to_one_side(backend):
    rows = prunable(np.random.default_rng(0), 6060).astype(np.float32)
    classes = (rows[:6000, 0] > np.quantile(rows[:, 0], 0.9)).astype(int)
    assert_exact(backend, rows[:6000], classes, rows[6000:], 181)


@pytest.mark.parametrize("count", [1, 2, 63, 64, 65, 180, 181, 182])
@pytest.mark.parametrize("class_count", [1, 3])
def test_few_rows(backend, count, class_count):
    rng = np.random.default_rng(count)
    rows = prunable(rng, count + 3)
    assert_exact(backend, rows[3:], rng.integers(0, class_count, count), rows[:3], 181)


@pytest.mark.parametrize("distance", [1e3, 1e9, 1e45])
def test_queries_far_outside_the_reference(backend, distance):
    rng = np.random.default_rng(0)
    points, queries = prunable(rng, 900), distance * rng.normal(size=(6, 43))
    assert_exact(backend, points, rng.integers(0, 2, 900), queries, 9)


def test_queries_in_several_batches(backend, monkeypatch):
    monkeypatch.setattr(vote, "_BATCH", 4)
    rng = np.random.default_rng(0)
    rows = prunable(rng, 310)
    assert_exact(backend, rows[10:], rng.integers(0, 2, 300), rows[:10], 9)


def test_no_queries(backend):
    voter = TreeVoter(backend, build_index(np.eye(3), np.array([0, 1, 0])))
    assert voter.votes(backend.upload(np.empty((0, 3))), 2).shape == (0, 2)
