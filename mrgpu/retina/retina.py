"""One photograph on a device, with what the signs share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from mrgpu.model.architecture import HEADS, INPUT_SPREAD
from mrgpu.retina.frame import View
from mrgpu.retina.light import BACKGROUND, normalize
from mrgpu_kernels.filters.gaussian import wide_blur
from mrgpu_kernels.pixels.arithmetic import logistic, standardize
from mrgpu_kernels.pixels.color import rgb_hsv_grey
from mrgpu_kernels.pixels.resample import enlarge, interleave
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

_Result = TypeVar("_Result")


class Retina:
    """Device arrays in the working frame: the field's `mask`, and normalized uint8 RGB `planes`."""

    def __init__(self, backend: Backend, view: View, network: Callable[[Array], Array]) -> None:
        self.backend = backend
        self.view = view
        self.network = network
        self.mask = backend.upload(view.mask)
        self.planes = normalize(backend, view.pixels, view.mask)
        self._shared: dict[Any, Any] = {}

    def shared(self, compute: Callable[..., _Result], *arguments: Any) -> _Result:
        """`compute(retina, *arguments)`, worked out once however many stages ask for it."""
        key = (compute, *arguments)
        if key not in self._shared:
            self._shared[key] = compute(self, *arguments)
        return cast(_Result, self._shared[key])

    @property
    def colors(self) -> Array:
        """The float32 planes of `rgb_hsv_grey`."""
        return self.shared(_colors)

    @property
    def field_around(self) -> Array:
        """The share of field near each pixel: 0.5 at the rim, and 0.9 about 13 pixels inside it."""
        return self.shared(_field_around)

    def logits(self, head: str) -> Array:
        """One of the network's heads, as a float32 working plane."""
        return self.shared(_logits, head)

    def probability(self, head: str) -> Array:
        """One of the network's heads from 0 to 1, and 0 outside the field."""
        return self.shared(_probability, head)


def _colors(retina: Retina) -> Array:
    return rgb_hsv_grey(retina.backend, retina.planes)


def _field_around(retina: Retina) -> Array:
    return wide_blur(retina.backend, retina.mask, 10.0)


def _heads(retina: Retina) -> Array:
    return retina.network(
        standardize(retina.backend, retina.planes, list(BACKGROUND), INPUT_SPREAD)
    )


def _logits(retina: Retina, head: str) -> Array:
    output, channel = retina.shared(_heads), HEADS.index(head)
    if head == HEADS[-1]:
        return interleave(retina.backend, output[channel:])
    return enlarge(retina.backend, output[channel], 2)


def _probability(retina: Retina, head: str) -> Array:
    return logistic(retina.backend, retina.logits(head), retina.mask)
