"""A network at half the working scale: coarser, at a quarter of the cost."""

import numpy as np

from mrgpu.retina.frame import BLOCK
from mrgpu_kernels.network.activations import Activations, Runner
from mrgpu_kernels.pixels.resample import halve
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array


def at_half_scale(backend: Backend, network: Runner) -> Runner:
    """The network on a halved copy of its input, so that the stride of each head doubles."""

    def run(image: Array) -> Activations:
        channels, height, width = image.shape
        # Zero is plain retina to the network.
        padded = (BLOCK * -(-side // (2 * BLOCK)) for side in (height, width))
        small = backend.zeros((channels, *padded), np.float32)
        return network(halve(backend, image, small))

    return run
