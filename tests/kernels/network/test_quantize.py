from dataclasses import replace

import numpy as np
import pytest

from mrgpu_kernels.network.integers import convolution, input_rounding
from mrgpu_kernels.network.onnx_integer import to_blocks
from mrgpu_kernels.network.quantize import quantize
from tests.kernels.network.networks import LAYERS, random_image, random_network, scipy_layers

IMAGE = random_image((24, 32))


@pytest.fixture(scope="module")
def network():
    return quantize(random_network(), iter([IMAGE]))


def test_two_products_always_fit_in_16_bits(network):
    for name in network.weights:
        largest = np.abs(convolution(network, name).weights.astype(int)).max()
        assert 2**14 < 2 * 255 * largest < 2**15


def test_one_rare_strong_spot_is_not_clipped():
    spotted = IMAGE.copy()
    spotted[:, 9, 9] = 40
    network = quantize(random_network(), [IMAGE] * 5 + [spotted])
    strongest = scipy_layers(network, spotted)["up"].max()
    assert 255 * network.output_grids["up"].step == pytest.approx(strongest, rel=0.05)


def test_what_cannot_be_quantized_is_refused():
    with pytest.raises(ValueError, match="at least one"):
        quantize(random_network(), [])
    with pytest.raises(ValueError, match="plain 1x1"):
        quantize(replace(random_network(), layers=LAYERS[:-1]), [IMAGE])


def test_blocks_hold_the_padded_and_rounded_image(backend, network):
    rounding = input_rounding(network)
    padded = np.pad(2 * IMAGE, [(0, 0), (3, 3), (3, 3)]).transpose(1, 2, 0)
    levels = (np.rint(padded * rounding[0]) + rounding[1]).clip(0, 255)
    expected = levels.reshape(15, 2, 19, 2, 3).swapaxes(1, 2).reshape(15, 19, 12)
    found = to_blocks(backend, backend.upload(2 * IMAGE), LAYERS[0], backend.upload(rounding))
    np.testing.assert_array_equal(backend.download(found), expected)
