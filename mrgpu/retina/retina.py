"""One photograph on a device, with what the signs share."""

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import groupby
from typing import Any, cast

import numpy as np

from mrgpu.retina.frame import View
from mrgpu.retina.light import Thumbnail, normalize, thumbnail_of
from mrgpu.retina.networks import Networks
from mrgpu_kernels.filters.gaussian import wide_blur
from mrgpu_kernels.measure.extremes import row_maxima
from mrgpu_kernels.network.activations import Activations
from mrgpu_kernels.pixels.arithmetic import logistic, maximum
from mrgpu_kernels.pixels.color import rgb_hsv_grey
from mrgpu_kernels.pixels.resample import (
    doubled_logistic,
    enlarge,
    interleave,
    raise_to_logistic,
    widen,
)
from mrgpu_kernels.runtime.language import Array

_SILENT = 0.03  # A head that stays under this probability sees nothing.


class Retina:
    """A photograph's device arrays, each made when it is first needed.

    Planes have the shape of the working frame unless they say otherwise. `mask` is the uint8 0/1
    field, and `background` the RGB of plain retina in `planes`.
    """

    def __init__(self, view: View, networks: Networks) -> None:
        self.backend = networks.backend
        self.view = view
        self.networks = networks
        self.background = np.array(networks.light.background, np.float32)
        self._shared: dict[Any, Any] = {}

    def shared[Result](self, compute: Callable[..., Result], *arguments: Any) -> Result:
        """`compute(retina, *arguments)`, worked out once however many stages ask for it."""
        key = (compute, *arguments)
        if key not in self._shared:
            self._shared[key] = compute(self, *arguments)
        return cast(Result, self._shared[key])

    @property
    def mask(self) -> Array:
        return self.shared(_mask)

    @property
    def thumbnail(self) -> Thumbnail:
        return self.shared(_thumbnail)

    @property
    def planes(self) -> Array:
        """uint8 (3, height, width): red, green and blue, with the light normalized."""
        return self.shared(_planes)

    @property
    def colors(self) -> Array:
        """The float32 planes of `rgb_hsv_grey`."""
        return self.shared(_colors)

    @property
    def field_around(self) -> Array:
        """The share of field near each pixel: 0.5 at the rim, and 0.9 about 13 pixels inside it."""
        return self.shared(_field_around)

    def network_input(self, index: int) -> Array:
        """What one of the model's networks reads: float32 (channels, height, width)."""
        if self.networks.segmenters[index].input == "wide_color":
            return self.networks.wide_input(index, self.thumbnail)
        return self.networks.normalized_input(index, self.planes)

    def activations(self, index: int) -> Activations:
        """The pass of one of the model's networks. The first gives the features of the vote."""
        return self.shared(_activations, index)

    def coarse_logits(self, head: str) -> Array:
        """A head as a float32 plane at its own stride. It may reach past the frame."""
        return self.shared(_coarse_logits, head)

    def logits(self, head: str) -> Array:
        """A head as a float32 working plane."""
        return self.greatest_logits((head,))

    def probability(self, head: str) -> Array:
        """A head from 0 to 1, and 0 outside the field."""
        return self.greatest_probability((head,))

    def peak(self, head: str) -> float:
        """A head's greatest probability. This costs far less than its working plane."""
        return self.shared(_peaks)[head]

    def raise_to(self, plane: Array, head: str) -> None:
        """Raise a float32 working plane, in place, to a head's probability."""
        stride = self.networks.stride(head)
        raise_to_logistic(self.backend, plane, self.shared(_widened, head), stride, self.mask)

    def wide_heads(self, heads: tuple[str, ...]) -> tuple[str, ...]:
        """Those of the `heads` that have a stride over 2, and see anything."""
        return tuple(h for h in heads if self.networks.stride(h) > 2 and self.peak(h) > _SILENT)

    def greatest_logits(self, heads: tuple[str, ...]) -> Array:
        """The greatest of several heads at each pixel, as a float32 working plane."""
        # Heads of one stride are compared while they are small.
        by_stride = (tuple(own) for _, own in groupby(heads, self.networks.stride))
        planes = [self.shared(_logits, own) for own in by_stride]
        return reduce(partial(maximum, self.backend), planes)

    def greatest_probability(self, heads: tuple[str, ...]) -> Array:
        """The greatest of several heads from 0 to 1, and 0 outside the field."""
        return self.shared(_greatest_probability, heads)

    def enlarged(self, plane: Array, stride: int) -> Array:
        """A float32 plane with a value every `stride` pixels, as a working plane."""
        if stride == 1:
            return plane
        out = self.backend.empty(self.view.mask.shape, np.float32)
        return enlarge(self.backend, plane, stride, out)


def _mask(retina: Retina) -> Array:
    return retina.backend.send(retina.view.mask)


def _thumbnail(retina: Retina) -> Thumbnail:
    return thumbnail_of(retina.view.pixels, retina.view.mask)


def _planes(retina: Retina) -> Array:
    light = retina.networks.light
    return normalize(retina.backend, light, retina.view.pixels, retina.mask, retina.thumbnail)


def _colors(retina: Retina) -> Array:
    return rgb_hsv_grey(retina.backend, retina.planes)


def _field_around(retina: Retina) -> Array:
    return wide_blur(retina.backend, retina.mask, 10.0)


def _activations(retina: Retina, index: int) -> Activations:
    return retina.networks.run(index, retina.network_input(index))


def _peaks(retina: Retina) -> dict[str, float]:
    backend, segmenters = retina.backend, retina.networks.segmenters
    outputs = (retina.activations(index).output for index in range(len(segmenters)))
    maxima = backend.download_all(*(row_maxima(backend, output) for output in outputs))
    return {
        name: 0.5 + 0.5 * math.tanh(own[head.channels].max() / 2)
        for segmenter, own in zip(segmenters, maxima, strict=True)
        for name, head in segmenter.heads.items()
    }


def _coarse_logits(retina: Retina, name: str) -> Array:
    index = retina.networks.segmenter_of[name]
    head, output = retina.networks.segmenters[index].heads[name], retina.activations(index).output
    if head.stride == 1:
        return interleave(retina.backend, output[head.channels])
    return output[head.channel]


def _coarse_greatest(retina: Retina, heads: tuple[str, ...]) -> Array:
    """The greatest logits of heads that have one stride, at that stride."""
    return reduce(partial(maximum, retina.backend), map(retina.coarse_logits, heads))


def _logits(retina: Retina, heads: tuple[str, ...]) -> Array:
    return retina.enlarged(retina.shared(_coarse_greatest, heads), retina.networks.stride(heads[0]))


def _widened(retina: Retina, head: str) -> Array:
    stride, width = retina.networks.stride(head), retina.view.mask.shape[1]
    return widen(retina.backend, retina.coarse_logits(head), stride, width)


def _greatest_probability(retina: Retina, heads: tuple[str, ...]) -> Array:
    usual = tuple(head for head in heads if retina.networks.stride(head) == 2)
    if not usual:
        return logistic(retina.backend, retina.greatest_logits(heads), retina.mask)
    plane = doubled_logistic(retina.backend, retina.shared(_coarse_greatest, usual), retina.mask)
    for head in heads:
        if retina.networks.stride(head) == 1 or retina.wide_heads((head,)):
            retina.raise_to(plane, head)
    return plane
