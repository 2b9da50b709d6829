import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from mrgpu_kernels.measure.tables import copy_columns, predict_linear, project, standardize_columns


def test_standardize_columns_is_scikit_learns_scaler(backend):
    table = np.random.default_rng(0).normal(50, 20, (30, 43)).astype(np.float32)
    scaler = StandardScaler().fit(table)
    arrays = map(backend.upload, (table, np.float32(scaler.mean_), np.float32(scaler.scale_)))
    found = backend.download(standardize_columns(backend, *arrays))
    np.testing.assert_allclose(found, scaler.transform(table), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("count", [0, 300])
def test_predict_linear_is_a_clipped_matrix_product(backend, dtype, count):
    rng = np.random.default_rng(0)
    table = rng.normal(0, 10, (count, 7)).astype(dtype)
    weights = rng.normal(0, 0.03, 7).astype(np.float32)
    found = predict_linear(backend, backend.upload(table), backend.upload(weights), 0.4)
    expected = np.clip(table @ weights + 0.4, 0, 1)
    np.testing.assert_allclose(backend.download(found), expected, atol=1e-5)


def test_copies_the_last_columns_and_touches_no_others(backend):
    table = np.random.default_rng(0).random((5, 8), np.float32)
    out = backend.zeros((5, 6), np.float32)
    copy_columns(backend, backend.upload(table), 5, out, 2)
    np.testing.assert_array_equal(backend.download(out), np.pad(table[:, 5:], ((0, 0), (2, 1))))


def test_project(backend):
    rng = np.random.default_rng(0)
    table, center, matrix = (rng.standard_normal(s, np.float32) for s in ((7, 40), 40, (40, 9)))
    found = project(backend, *map(backend.upload, (table, center, matrix)))
    np.testing.assert_allclose(backend.download(found), (table - center) @ matrix, atol=1e-4)
