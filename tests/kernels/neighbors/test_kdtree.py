import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mrgpu_kernels.neighbors.kdtree import BOXED, ERROR, GROUP, LEAF, SKETCH, STEP, build_index

SHAPES = [(1, 3), (LEAF, 3), (LEAF + 1, 43), (4 * GROUP * LEAF, 43)]


@pytest.fixture(scope="module", params=SHAPES, ids=str)
def problem(request):
    rng = np.random.default_rng(0)
    points = rng.normal(5, 2, request.param).astype(np.float32)
    return points, rng.choice(3, len(points), p=[0.2, 0.7, 0.1])


@pytest.fixture(scope="module")
def index(problem):
    return build_index(*problem)


def used_slots(index):
    return [np.arange(first * GROUP * LEAF, end) for first, _, end in index.trees]


def sketch_of_each_slot(index):
    centered = index.points[index.rows] - index.center
    leading = centered @ index.axes.T
    rest = centered * index.scale - leading @ index.axes / index.scale
    return np.column_stack([leading, np.linalg.norm(rest, axis=1)])


def test_a_code_is_within_its_leafs_error_of_the_sketch(index):
    words = index.codes.reshape(-1, SKETCH // 4, LEAF).transpose(0, 2, 1).copy()
    grids = index.grids[:, None]
    decoded = grids[..., :SKETCH] + words.view(np.uint8) * grids[..., [STEP]].astype(float)
    moved = np.linalg.norm(decoded - sketch_of_each_slot(index).reshape(decoded.shape), axis=2)
    assert (moved <= grids[..., ERROR] + 1e-7).all()
    assert (grids[..., ERROR] <= 2.02 * grids[..., STEP]).all()


def test_each_row_has_one_slot_and_the_common_class_has_the_first_tree(index, problem):
    common = problem[1] == np.bincount(problem[1]).argmax()
    for slots, members in zip(used_slots(index), (common, ~common), strict=True):
        assert sorted(index.rows[slots]) == np.flatnonzero(members).tolist()


def test_sketches_limit_every_distance_from_below_and_above(index):
    slots = np.concatenate(used_slots(index))[:: 1 + len(index.points) // 200]
    sketches, points = sketch_of_each_slot(index)[slots], index.points[index.rows[slots]]
    exact = cdist(points, points, "sqeuclidean") * index.scale**2
    lower = cdist(sketches, sketches, "sqeuclidean")
    assert (lower <= exact + 1e-6).all()
    assert (exact <= lower + 4 * np.outer(sketches[:, -1], sketches[:, -1]) + 1e-6).all()


@pytest.mark.parametrize("level", ["leaf", "group"])
def test_each_box_is_the_tightest_around_its_rows(index, level):
    leaves = np.concatenate(index.leaf_boxes, axis=2)
    boxes, size = (leaves, LEAF) if level == "leaf" else (index.group_boxes, GROUP * LEAF)
    slots, sketches = np.concatenate(used_slots(index)), sketch_of_each_slot(index)[:, :BOXED]
    for box in range(boxes.shape[2]):
        inside = sketches[slots[slots // size == box]]
        tightest = inside.min(axis=0, initial=np.inf), inside.max(axis=0, initial=-np.inf)
        np.testing.assert_allclose(boxes[..., box], tightest, atol=1e-7)
