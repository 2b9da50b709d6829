"""A small network with every kind of layer, and its meaning according to SciPy."""

import numpy as np
from scipy import ndimage, signal

from mrgpu_kernels.network.layers import Layer, Network

LAYERS = (
    Layer("wide", 8, size=7, stride=2),
    Layer("skip", 4, size=1, relu=False),
    Layer("down", 5, stride=2, source="wide"),
    Layer("short", 5, size=1, stride=2, relu=False, source="wide"),
    Layer("most", 8, stride=2, source="wide", pool=True),
    Layer("side", 5, size=1, add="short", relu=False),
    Layer("residual", 5, add="side", source="down"),
    Layer("up", 4, size=1, upsample=True, add="skip"),
    Layer("heads", 2, size=1, relu=False),
)


def random_network(channels=3):
    rng = np.random.default_rng(0)
    weights, biases = {}, {}
    inputs = {"wide": channels, "residual": 5, "up": 5, "heads": 4}
    for layer in (layer for layer in LAYERS if not layer.pool):
        shape = (layer.channels, inputs.get(layer.name, 8), layer.size, layer.size)
        weights[layer.name] = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        biases[layer.name] = rng.normal(0.2, 0.3, layer.channels).astype(np.float32)
    return Network(LAYERS, weights, biases)


def random_image(shape, channels=3, seed=1):
    """Each channel has another range."""
    noise = np.random.default_rng(seed).normal(size=(channels, *shape))
    return (noise + np.arange(channels)[:, None, None] - 1).astype(np.float32)


def scipy_layers(network, image):
    def convolve(name, planes, padding=0, stride=1):
        padded = np.pad(planes, [(0, 0), (padding, padding), (padding, padding)])
        sums = np.concatenate([signal.correlate(padded, w, "valid") for w in network.weights[name]])
        return sums[:, ::stride, ::stride] + network.biases[name][:, None, None]

    wide = convolve("wide", image.astype(float), 3, 2).clip(0)
    down = convolve("down", wide, 1, 2).clip(0)
    most = ndimage.maximum_filter(wide, (1, 3, 3), mode="constant", cval=-np.inf)[:, ::2, ::2]
    side = convolve("side", most) + convolve("short", wide, 0, 2)
    residual = (convolve("residual", down, 1) + side).clip(0)
    up = (np.kron(convolve("up", residual), np.ones((1, 2, 2))) + convolve("skip", wide)).clip(0)
    return {"side": side, "up": up, "heads": convolve("heads", up)}
