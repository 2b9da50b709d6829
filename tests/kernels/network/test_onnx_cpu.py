import numpy as np
import onnx
import pytest
from scipy import ndimage, signal

from mrgpu_kernels.network.layers import Layer, Network
from mrgpu_kernels.network.onnx_cpu import to_onnx

LAYERS = (
    Layer("wide", 4, size=6, stride=2),
    Layer("down", 5, stride=2),
    Layer("most", 4, stride=2, source="wide", pool=True),
    Layer("side", 5, size=1, add="down", relu=False),
    Layer("residual", 5, add="side", source="down"),
    Layer("up", 4, size=1, upsample=True, add="wide"),
    Layer("heads", 2, size=1, relu=False),
)


@pytest.fixture(scope="module")
def network():
    rng = np.random.default_rng(0)
    weights, biases = {}, {}
    inputs = {"wide": 3, "down": 4, "side": 4, "residual": 5, "up": 5, "heads": 4}
    for layer in (layer for layer in LAYERS if not layer.pool):
        shape = (layer.channels, inputs[layer.name], layer.size, layer.size)
        weights[layer.name] = rng.normal(0, 0.3, shape).astype(np.float32)
        biases[layer.name] = rng.normal(0, 0.3, layer.channels).astype(np.float32)
    return Network(LAYERS, weights, biases)


def scipy_forward(network, image):
    def convolve(name, planes, padding, stride=1):
        padded = np.pad(planes, [(0, 0), (padding, padding), (padding, padding)])
        sums = np.concatenate([signal.correlate(padded, w, "valid") for w in network.weights[name]])
        return sums[:, ::stride, ::stride] + network.biases[name][:, None, None]

    wide = convolve("wide", image.astype(float), 2, 2).clip(0)
    down = convolve("down", wide, 1, 2).clip(0)
    most = ndimage.maximum_filter(wide, (1, 3, 3), mode="constant", cval=-np.inf)[:, ::2, ::2]
    residual = (convolve("residual", down, 1) + convolve("side", most, 0) + down).clip(0)
    up = (np.kron(convolve("up", residual, 0), np.ones((1, 2, 2))) + wide).clip(0)
    return convolve("heads", up, 0)


def test_one_loaded_network_agrees_with_scipy_at_any_size(backend, network):
    run = backend.load_network(network)
    for shape in [(4, 4), (16, 24), (12, 8)]:
        image = np.random.default_rng(1).normal(size=(3, *shape)).astype(np.float32)
        found = backend.download(run(backend.upload(image)))
        np.testing.assert_allclose(found, scipy_forward(network, image), atol=2e-4)


def test_the_graph_passes_onnxs_strict_shape_inference(network):
    inferred = onnx.shape_inference.infer_shapes(to_onnx(network), strict_mode=True)
    assert inferred.graph.output[0].type.tensor_type.shape.dim[1].dim_value == 2
