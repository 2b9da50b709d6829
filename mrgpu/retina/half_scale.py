"""The network at half the working scale: enough for landmarks, at a quarter of the cost."""

from collections.abc import Callable

import numpy as np

from mrgpu.model.architecture import channels_of
from mrgpu.retina.frame import BLOCK
from mrgpu_kernels.pixels.resample import enlarge, halve, interleave
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array


def at_half_scale(backend: Backend, network: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """A coarser network, with input and output of the same shapes."""
    vessels = channels_of("vessels")

    def run(image: Array) -> Array:
        channels, height, width = image.shape
        # Zero is plain retina to the network.
        padded = (BLOCK * -(-side // (2 * BLOCK)) for side in (height, width))
        small = backend.zeros((channels, *padded), np.float32)
        for channel in range(channels):
            halve(backend, image[channel], small[channel])
        coarse = network(small)
        out = backend.empty((coarse.shape[0], height // 2, width // 2), np.float32)
        for channel in range(vessels.start):
            enlarge(backend, coarse[channel], 2, out[channel])
        lines = interleave(backend, coarse[vessels])
        for channel in range(vessels.start, vessels.stop):
            enlarge(backend, lines, 1, out[channel])
        return out

    return run
