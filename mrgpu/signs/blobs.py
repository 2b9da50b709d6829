"""From a likelihood map to separate, measured lesions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.measure.regions import Regions, group, write_each_mean
from mrgpu_kernels.measure.shapes import EXTENT, measure_shapes
from mrgpu_kernels.morphology.labelling import label_on_device
from mrgpu_kernels.pixels.arithmetic import at_least
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

_USUAL_MOST = 1024  # blobs. This many are measured before the host knows how many there are.


@dataclass(frozen=True)
class Blobs:
    """Lesions in the working frame. Host arrays have a row for each.

    `numbers` are their values in the device plane `labels`, which also holds rejected candidates,
    and `spans` their first and end in `regions.pixels`. `shapes` has the columns of
    `measure_shapes`, `scores` the mean of the map, `averages` those of any other planes that were
    measured with it, and `traits` a word such as "white_centered" or "orange", or "".
    """

    labels: Array
    regions: Regions
    numbers: NDArray[np.intp]
    spans: NDArray[np.int32]
    shapes: NDArray[np.float32]
    scores: NDArray[np.float32]
    averages: NDArray[np.float32]
    traits: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.numbers)

    def keep(self, wanted: NDArray[Any]) -> Self:
        columns = ("numbers", "spans", "shapes", "scores", "averages", "traits")
        return replace(self, **{name: getattr(self, name)[wanted] for name in columns})

    def means(self, backend: Backend, *planes: Array) -> NDArray[np.float32]:
        """(planes, lesions): the mean of each float32 plane over each lesion."""
        return backend.download(_means(backend, self.regions, planes))[self.numbers - 1].T


def find_blobs(backend: Backend, plane: Array, cutoff: float) -> Blobs:
    """The connected regions where `plane` reaches `cutoff`."""
    mask = at_least(backend, plane, cutoff)
    return measure_blobs(backend, [plane], *label_on_device(backend, mask))


def measure_blobs(
    backend: Backend, planes: Sequence[Array], labels: Array, count: Array, most: int = _USUAL_MOST
) -> Blobs:
    """From the results of `label_on_device`. `planes` are the map, and then any to average."""
    regions = group(backend, labels, most)
    tables = measure_shapes(backend, regions, labels.shape[1]), _means(backend, regions, planes)
    counted, ends, shapes, means = backend.download_all(count, regions.ends, *tables)
    if (found := counted.item()) > most:
        return measure_blobs(backend, planes, labels, count, found)
    regions = Regions(regions.ends[: found + 1], regions.pixels)
    return _blobs(labels, regions, ends[: found + 1], shapes[:found], means[:found])


def no_blobs(backend: Backend, shape: tuple[int, ...]) -> Blobs:
    """Those of an empty working plane."""
    regions = Regions(backend.zeros(1, np.int32), backend.empty(0, np.int32))
    tables = np.zeros((0, EXTENT + 1), np.float32), np.zeros((0, 1), np.float32)
    return _blobs(backend.zeros(shape, np.int32), regions, np.zeros(1, np.int32), *tables)


def region_means(backend: Backend, regions: Regions, plane: Array) -> NDArray[np.float32]:
    return backend.download(_means(backend, regions, [plane]))[:, 0]


def _blobs(
    labels: Array, regions: Regions, ends: NDArray[Any], shapes: NDArray[Any], means: NDArray[Any]
) -> Blobs:
    numbers, spans = np.arange(1, len(ends)), np.column_stack([ends[:-1], ends[1:]])
    traits = np.full(len(numbers), "")
    return Blobs(labels, regions, numbers, spans, shapes, means[:, 0], means[:, 1:], traits)


def _means(backend: Backend, regions: Regions, planes: Sequence[Array]) -> Array:
    means = backend.empty((regions.count, len(planes)), np.float32)
    write_each_mean(backend, regions, planes, means, 0)
    return means
