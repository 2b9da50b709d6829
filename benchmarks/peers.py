"""Other libraries' nearest-neighbor searches, each set up as its documentation advises."""

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from benchmarks.reference import Table
from mrgpu.model.parts import NEIGHBORS

Search = Callable[[Table], NDArray[Any]]
"""From queries to the reference rows of their `NEIGHBORS` nearest, in any order."""

FLOAT64_BRUTE_FORCE = "scikit-learn brute force"

_BLOCK = 32  # reference rows that one minimum stands for
_PRODUCT_CELLS = 1 << 28


def exact_peers(device: str, threads: int) -> dict[str, Callable[[Table], Search]]:
    """By name, what builds each exact search on a reference."""
    peers: dict[str, Callable[[Table], Search]] = {
        FLOAT64_BRUTE_FORCE: partial(_nearest_neighbors, "sklearn")
    }
    if device == "cpu":
        return peers | {"FAISS flat": _flat, "rotated cKDTree": partial(_rotated_tree, threads)}
    if importlib.util.find_spec("cuml"):
        peers["cuML"] = partial(_nearest_neighbors, "cuml")
    cupy = importlib.import_module("cupy")
    return peers | {"matrix product and top-k": partial(product_top_k, cupy, cupy.asnumpy)}


def _nearest_neighbors(library: str, points: Table) -> Search:
    module = importlib.import_module(f"{library}.neighbors")
    search = module.NearestNeighbors(n_neighbors=NEIGHBORS, algorithm="brute").fit(points)
    return partial(search.kneighbors, return_distance=False)


def _flat(points: Table) -> Search:
    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points)
    return lambda queries: index.search(queries, NEIGHBORS)[1]


def _rotated_tree(threads: int, points: Table) -> Search:
    axes = np.linalg.eigh(np.cov(points[:: 1 + len(points) // 50_000].T)).eigenvectors[:, ::-1]
    tree = cKDTree(points @ axes, leafsize=64, balanced_tree=False)
    return lambda queries: tree.query(queries @ axes, NEIGHBORS, workers=threads)[1]


def product_top_k(arrays: Any, download: Callable[[Any], NDArray[Any]], points: Table) -> Search:
    """Brute force with `arrays`, which is CuPy or NumPy.

    Selecting from whole rows would take far longer than the product. The nearest rows all lie in
    the blocks with the smallest minima, so one pass over the product leaves little to select from.
    """
    count, width = points.shape
    blocks = max(-(-count // _BLOCK), NEIGHBORS)
    # With a 1 after each query, the product is the squared distance less the query's own norm.
    table = np.zeros((blocks * _BLOCK, width + 1), np.float32)
    table[:count, :width], table[:count, width] = -2 * points, np.einsum("ij,ij->i", points, points)
    table[count:, width] = np.finfo(np.float32).max
    reference = arrays.asarray(table).T

    def nearest(queries: Any) -> Any:
        distances = queries @ reference
        # A block's rows are `blocks` apart, so that its minimum reads memory in order.
        minima = distances.reshape(len(queries), _BLOCK, blocks).min(axis=1)
        best = arrays.argsort(minima, axis=1)[:, :NEIGHBORS]
        rows = (best[:, :, None] + blocks * arrays.arange(_BLOCK)).reshape(len(queries), -1)
        order = arrays.argsort(arrays.take_along_axis(distances, rows, 1), axis=1)
        return arrays.take_along_axis(rows, order[:, :NEIGHBORS], 1)

    def search(queries: Table) -> NDArray[Any]:
        extended = arrays.asarray(np.pad(queries, [(0, 0), (0, 1)], constant_values=1))
        step = max(1, _PRODUCT_CELLS // len(table))
        parts = [nearest(extended[first : first + step]) for first in range(0, len(queries), step)]
        return download(arrays.concatenate(parts))

    return search


class InvertedFile:
    """FAISS's approximate search: it looks only in the `probes` cells nearest to a query."""

    def __init__(self, points: Table) -> None:
        self.cells = round(2 * len(points) ** 0.5)
        self._index = faiss.index_factory(points.shape[1], f"IVF{self.cells},Flat")
        self._index.cp.min_points_per_centroid, self._index.cp.max_points_per_centroid = 1, 64
        self._index.train(points)
        self._index.add(points)

    def search(self, probes: int, queries: Table) -> NDArray[Any]:
        self._index.nprobe = probes
        return np.asarray(self._index.search(queries, NEIGHBORS)[1])
