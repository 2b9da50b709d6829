"""Runs a float network on the CPU with ONNX Runtime."""

from collections.abc import Sequence

import numpy as np

from mrgpu_kernels.network.activations import Activations, Runner, Tap
from mrgpu_kernels.network.layers import INPUT, Grid, Layer, Network, forward
from mrgpu_kernels.network.onnx_graph import Graph, open_session
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array


def float_runner(backend: Backend, network: Network, taps: Sequence[str], threads: int) -> Runner:
    graph, tensors, _ = float_graph(network)
    tapped = [graph.add("Transpose", tensors[name], perm=[0, 2, 3, 1]) for name in taps]
    session = open_session(graph.model([tensors[network.layers[-1].name], *tapped]), threads)

    def run(image: Array) -> Activations:
        output, *inner = (batch[0] for batch in session.run(None, {INPUT: image[None]}))
        tapped = tuple(Tap(values, Grid(1.0, 0)) for values in inner)
        return Activations(backend, image.shape[1:], output, tapped)

    return run


def float_graph(network: Network) -> tuple[Graph, dict[str, str], dict[str, str]]:
    """A graph for one image of any size, with the names of each layer's output and convolution."""
    graph = Graph(np.float32, [1, network.weights[network.layers[0].name].shape[1], "h", "w"])
    outputs, convolutions = {}, {}

    def apply(layer: Layer, tensor: str, addend: str | None) -> str:
        geometry = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
        if layer.pool:
            tensor = graph.add("MaxPool", tensor, kernel_shape=[layer.size] * 2, **geometry)
        else:
            constants = network.weights[layer.name], network.biases[layer.name]
            tensor = convolutions[layer.name] = graph.add("Conv", tensor, *constants, **geometry)
            if layer.upsample:
                nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
                double = np.array([1, 1, 2, 2], np.float32)
                tensor = graph.add("Resize", tensor, "", double, mode="nearest", **nearest)
            if addend:
                tensor = graph.add("Add", tensor, addend)
            if layer.relu:
                tensor = graph.add("Relu", tensor)
        outputs[layer.name] = tensor
        return tensor

    forward(network.layers, INPUT, apply)
    return graph, outputs, convolutions
