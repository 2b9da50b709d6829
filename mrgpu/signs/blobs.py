"""From a likelihood map to separate, measured lesions."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.measure.regions import Regions, group, write_means
from mrgpu_kernels.measure.shapes import measure_shapes
from mrgpu_kernels.morphology.labelling import label
from mrgpu_kernels.pixels.arithmetic import at_least
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array


@dataclass(frozen=True)
class Blobs:
    """Lesions in the working frame. Host arrays have a row for each.

    `numbers` are their values in the device plane `labels`, which also holds rejected candidates.
    `shapes` has the columns of `measure_shapes`, `scores` the mean of the map, and `traits` a word
    such as "white_centered" or "orange", or "".
    """

    labels: Array
    regions: Regions
    numbers: NDArray[np.intp]
    shapes: NDArray[np.float32]
    scores: NDArray[np.float32]
    traits: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.numbers)

    def keep(self, wanted: NDArray[Any]) -> Self:
        columns = ("numbers", "shapes", "scores", "traits")
        return replace(self, **{name: getattr(self, name)[wanted] for name in columns})

    def means(self, backend: Backend, plane: Array) -> NDArray[np.float32]:
        """The mean of a float32 plane over each lesion."""
        return region_means(backend, self.regions, plane)[self.numbers - 1]


def find_blobs(backend: Backend, plane: Array, cutoff: float) -> Blobs:
    """The connected regions where `plane` reaches `cutoff`."""
    return measure_blobs(backend, plane, *label(backend, at_least(backend, plane, cutoff)))


def measure_blobs(backend: Backend, plane: Array, labels: Array, count: int) -> Blobs:
    regions = group(backend, labels, count)
    shapes = backend.download(measure_shapes(backend, regions, labels.shape[1]))
    scores = region_means(backend, regions, plane)
    return Blobs(labels, regions, np.arange(1, count + 1), shapes, scores, np.full(count, ""))


def region_means(backend: Backend, regions: Regions, plane: Array) -> NDArray[np.float32]:
    means = backend.empty((regions.count, 1), np.float32)
    write_means(backend, regions, plane, means, 0)
    return backend.download(means)[:, 0]
