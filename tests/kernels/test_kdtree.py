import numpy as np
import pytest
from scipy.spatial.distance import pdist

from mrgpu_kernels.kdtree import DIMENSIONS, EMPTY, LEAF, build_index


@pytest.fixture(scope="module", params=[(1, 3), (LEAF, 3), (LEAF + 1, 43), (900, 43)], ids=str)
def built(request):
    rng = np.random.default_rng(0)
    points = rng.normal(5, 2, request.param).astype(np.float32)
    classes = rng.choice(3, len(points), p=[0.2, 0.7, 0.1])
    return points, classes, build_index(points, classes)


def test_each_row_has_one_slot_and_the_common_class_comes_first(built):
    points, classes, index = built
    slots = np.flatnonzero(index.rows != EMPTY)
    rows = index.rows[slots]
    assert sorted(rows) == list(range(len(points)))
    np.testing.assert_array_equal(index.points[slots], points[rows])
    np.testing.assert_array_equal(index.classes[slots], classes[rows])
    common = classes[rows] == np.bincount(classes).argmax()
    np.testing.assert_array_equal(slots < index.trees[1, 1] * LEAF, common)


def test_projection_lengthens_no_distance(built):
    _, _, index = built
    projected = index.projected.transpose(0, 2, 1).reshape(-1, DIMENSIONS)
    assert (pdist(projected) <= pdist(index.points) * index.scale + 1e-6).all()


def test_each_box_is_the_tightest_around_the_rows_under_it(built):
    _, _, index = built
    for first_node, first_leaf, leaves in index.trees:
        for node in range(1, 2 * leaves):
            under = [
                first_leaf + leaf
                for leaf in range(leaves)
                if f"{leaves + leaf:b}".startswith(f"{node:b}")
            ]
            rows = index.projected[under]
            tightest = rows.min(axis=(0, 2)), rows.max(axis=(0, 2))
            np.testing.assert_array_equal(index.boxes[first_node + node], tightest)
