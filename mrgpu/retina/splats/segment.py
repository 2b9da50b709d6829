"""Dividing a retina into splats."""

from dataclasses import dataclass

from mrgpu_kernels.filters.gaussian import blur, multiscale_gradient
from mrgpu_kernels.measure.regions import Regions, group
from mrgpu_kernels.morphology.labelling import label_on_device
from mrgpu_kernels.morphology.markers import find_markers, marker_kinds
from mrgpu_kernels.morphology.watershed import watershed
from mrgpu_kernels.pixels.color import to_bytes
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

GRADIENT_SIGMAS = (1.0, 2.0, 4.0)

# Markers come from a smoothed copy and must stand clear of their surroundings, so that noise and
# JPEG blocks add few splats. Heights and levels are in grey levels times MARKER_GAIN.
MARKER_SIGMA = 1.5
MARKER_GAIN = 2.0
MARKER_MIDDLE = 128  # where the background's grey level lands
PEAK_HEIGHT = 2
FOREGROUND_LEVEL = MARKER_MIDDLE + 8
BACKGROUND_SPACING = 4
_MARKER_RULE = PEAK_HEIGHT, FOREGROUND_LEVEL, BACKGROUND_SPACING


@dataclass(frozen=True)
class Splats:
    """int32 `labels` from 1, with 0 outside the field, and the pixels of each splat."""

    labels: Array
    regions: Regions

    @property
    def count(self) -> int:
        return self.regions.count


def splat_markers(
    backend: Backend, plane: Array, mask: Array, background: float, dark: bool = True
) -> tuple[Array, int]:
    """Markers whose foreground is what is darker, or else brighter, than `background`."""
    image = _marker_image(backend, plane, background, dark)
    return find_markers(backend, image, mask, *_MARKER_RULE)


def _marker_image(backend: Backend, plane: Array, background: float, dark: bool) -> Array:
    gain = -MARKER_GAIN if dark else MARKER_GAIN
    smooth = blur(backend, plane, MARKER_SIGMA)
    return to_bytes(backend, smooth, gain, MARKER_MIDDLE - gain * background)


def find_splats(
    backend: Backend, plane: Array, mask: Array, background: float, dark: bool = True
) -> Splats:
    """Split a normalized float32 plane along its strongest edges at any scale."""
    relief = multiscale_gradient(backend, plane, GRADIENT_SIGMAS)
    markers, count = splat_markers(backend, plane, mask, background, dark)
    labels = watershed(backend, relief, markers, mask, rounds=2)
    return Splats(labels, group(backend, labels, count))


def sparse_splat_labels(backend: Backend, plane: Array, mask: Array, background: float) -> Array:
    """The labels of `find_splats`, in fewer steps for a mask that is mostly zero."""
    relief = multiscale_gradient(backend, plane, GRADIENT_SIGMAS)
    image = _marker_image(backend, plane, background, dark=True)
    markers, _ = label_on_device(backend, marker_kinds(backend, image, mask, *_MARKER_RULE))
    return watershed(backend, relief, markers, mask)
