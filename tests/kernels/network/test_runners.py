import numpy as np
import pytest

from mrgpu_kernels.measure.regions import group
from mrgpu_kernels.network.quantize import quantize
from mrgpu_kernels.runtime.cpu import CpuBackend
from tests.kernels.network.networks import random_image, random_network, scipy_layers


def output(backend, network, image):
    return backend.download(backend.load_network(network)(backend.upload(image)).output)


def test_one_loaded_network_agrees_with_scipy_at_any_size(backend):
    network = random_network()
    run = backend.load_network(network)
    for shape in [(4, 4), (16, 24), (11, 7)]:
        image = random_image(shape)
        found = backend.download(run(backend.upload(image)).output)
        np.testing.assert_allclose(found, scipy_layers(network, image)["heads"], atol=2e-4)


@pytest.mark.parametrize("channels", [3, 4])
def test_an_8_bit_network_stays_close_and_is_the_same_on_every_target(backend, channels):
    network, image = random_network(channels), random_image((31, 40), channels)
    small = quantize(network, [image, random_image((16, 16), channels, seed=2)])
    found, exact = output(backend, small, image), scipy_layers(network, image)["heads"]
    assert 0 < np.abs(found - exact).max() < 0.03 * np.ptp(exact)
    np.testing.assert_array_equal(found, output(CpuBackend(), small, image), strict=True)
    beyond = 5 * image
    np.testing.assert_array_equal(
        output(backend, small, beyond), output(CpuBackend(), small, beyond)
    )


@pytest.mark.parametrize("bits", [8, 32])
@pytest.mark.parametrize("stride", [1, 2, 8])
def test_pooling_averages_the_tapped_layers_over_each_region(backend, bits, stride):
    network, image = random_network(), random_image((64, 80))
    exact = scipy_layers(network, image)
    planes = [np.kron(exact[name], np.ones((1, k, k))) for name, k in [("side", 4), ("up", 2)]]
    planes = np.concatenate(planes)[:, ::stride, ::stride]
    labels = np.random.default_rng(0).choice(4, planes.shape[1:], p=[0.1, 0.7, 0.15, 0.05])
    expected = [planes[:, labels == label].mean(axis=1) for label in (1, 2, 3)]
    run = backend.load_network(quantize(network, [image]) if bits == 8 else network, ("side", "up"))
    seen = run(backend.upload(image))
    regions = group(backend, backend.upload(labels.astype(np.int32)), 4)
    found = backend.download(seen.pool(regions, labels.shape))
    np.testing.assert_allclose(found, [*expected, np.zeros(9)], atol=0.05 if bits == 8 else 1e-3)
    none = group(backend, backend.zeros(labels.shape, np.int32), 0)
    assert seen.pool(none, labels.shape).shape == (0, 9)
    with pytest.raises(ValueError, match="does not cover"):
        seen.pool(regions, (64, 64))
