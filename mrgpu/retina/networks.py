"""A model's networks, loaded on a device."""

from collections.abc import Sequence

import numpy as np

from mrgpu.model.parts import Light, Segmenter, segmenter_of
from mrgpu.retina.frame import BLOCK
from mrgpu.retina.half_scale import at_half_scale
from mrgpu.retina.light import Thumbnail, wide_color
from mrgpu_kernels.network.activations import Activations, Runner
from mrgpu_kernels.pixels.arithmetic import standardize
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array


class Networks:
    """With `half_scale`, networks that read the working frame run at half its size."""

    def __init__(
        self,
        backend: Backend,
        light: Light,
        segmenters: Sequence[Segmenter],
        half_scale: bool = False,
    ) -> None:
        self.backend, self.light, self.segmenters = backend, light, segmenters
        self.segmenter_of = segmenter_of(segmenters)
        self._half_scale = half_scale
        self._runners = list(map(self._load, segmenters))

    def _load(self, segmenter: Segmenter) -> Runner:
        if self._is_halved(segmenter):
            runner = self.backend.load_network(segmenter.network)
            return at_half_scale(self.backend, runner)
        return self.backend.load_network(segmenter.network, segmenter.taps)

    def _is_halved(self, segmenter: Segmenter) -> bool:
        return self._half_scale and segmenter.input == "normalized"

    def stride(self, head: str) -> int:
        """Working pixels from one of a head's logits to the next."""
        segmenter = self.segmenters[self.segmenter_of[head]]
        return segmenter.heads[head].stride * (1 + self._is_halved(segmenter))

    def run(self, index: int, image: Array) -> Activations:
        return self._runners[index](image)

    def normalized_input(self, index: int, planes: Array) -> Array:
        """float32 (3, height, width), from normalized uint8 planes."""
        spread = self.segmenters[index].spread
        return standardize(self.backend, planes, self.light.background, spread)

    def wide_input(self, index: int, small: Thumbnail) -> Array:
        """float32 (4, height, width), padded to whole blocks."""
        image = wide_color(self.light, small).transpose(2, 0, 1) / self.segmenters[index].spread
        padding = [(0, 0), *((0, -side % BLOCK) for side in image.shape[1:])]
        return self.backend.send(np.pad(image, padding))
