import numpy as np
import pytest
from scipy.spatial.distance import cdist

pytest.importorskip("faiss", reason="needs the bench extra")

from benchmarks import peers
from mrgpu.signs.hemorrhage.detector import NEIGHBORS


def inverted_file_in_full(points):
    index = peers.InvertedFile(points)
    return lambda queries: index.search(index.cells, queries)


BUILDERS = peers.exact_peers("cpu", 1) | {
    "matrix product": lambda points: peers.product_top_k(np, np.asarray, points),
    "inverted file": inverted_file_in_full,
}


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("rows", [200, 7001])
def test_each_peer_finds_the_nearest_rows(name, rows):
    table = np.random.default_rng(0).normal(size=(rows + 30, 12)).astype(np.float32)
    queries, points = table[:30], table[30:]
    distances = cdist(queries, points)
    found = np.take_along_axis(distances, BUILDERS[name](points)(queries), axis=1)
    np.testing.assert_allclose(np.sort(found), np.sort(distances)[:, :NEIGHBORS], rtol=1e-5)
