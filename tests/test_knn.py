import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mrgpu import KnnVote


def knn(k, **options):
    return KnnVote(k, device="cpu", threads=1, **options)


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(640, 8))
    names = np.where(rows[:, 0] + rng.normal(0, 0.5, 640) > 0.8, "hemorrhage", "retina")
    return rows[:600], names[:600], rows[600:]


@parametrize_with_checks([knn(5), knn(5, engine="sklearn")])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_shares_are_those_of_integer_brute_force_with_ties_to_the_lower_row(data):
    """Hypothesis fills arrays with repeats: duplicates and constant features are the rule here."""
    count, width, k = (data.draw(st.integers(1, most)) for most in (700, 20, 200))
    points = data.draw(arrays(np.int64, (count, width), elements=st.integers(-1000, 1000)))
    queries = data.draw(arrays(np.int64, (4, width), elements=st.integers(-1000, 1000)))
    labels = data.draw(arrays(np.int64, count, elements=st.sampled_from([-1, 3, 8])))

    nearest = ((queries[:, None] - points) ** 2).sum(axis=2).argsort(kind="stable")[:, :k]
    expected = (labels[nearest][..., None] == np.unique(labels)).mean(axis=1)
    np.testing.assert_array_equal(knn(k).fit(points, labels).predict_proba(queries), expected)


@pytest.mark.parametrize("engine", ["mrgpu", "sklearn"])
def test_it_stands_in_for_kneighbors_classifier(problem, engine):
    points, names, queries = problem
    ours = knn(31, engine=engine).fit(points, names)
    theirs = KNeighborsClassifier(31).fit(points, names)
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    np.testing.assert_array_equal(ours.predict(queries), theirs.predict(queries))


def test_it_works_in_a_pipeline_under_grid_search(problem):
    points, names, _ = problem
    pipeline = make_pipeline(StandardScaler(), knn(1))
    search = GridSearchCV(pipeline, {"knnvote__n_neighbors": [1, 45]}, scoring="roc_auc", cv=3)
    assert search.fit(points, names).best_params_ == {"knnvote__n_neighbors": 45}


def test_a_pickled_copy_keeps_its_rows_when_the_callers_array_changes(problem):
    points, names, queries = problem
    given_points = points.copy()
    fitted = knn(9).fit(given_points, names)
    expected = fitted.predict_proba(queries)
    given_points[:] = 0
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.predict_proba(queries), expected)


@pytest.mark.parametrize("k", [0, -1, 2.5, "9", None])
def test_a_bad_number_of_neighbors_is_refused(problem, k):
    with pytest.raises(ValueError, match="n_neighbors"):
        knn(k).fit(*problem[:2])
