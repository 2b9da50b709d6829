"""Runs a network on the CPU with ONNX Runtime."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime

from mrgpu_kernels.network.layers import INPUT, Layer, Network, forward
from mrgpu_kernels.runtime.language import Array


def to_onnx(network: Network) -> onnx.ModelProto:
    """The network as an ONNX model that takes one image of any size."""
    nodes: list[onnx.NodeProto] = []
    constants = {"double": np.array([1, 1, 2, 2], np.float32)}

    def node(operation: str, inputs: list[str], **attributes: Any) -> str:
        nodes.append(onnx.helper.make_node(operation, inputs, [f"t{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def apply(layer: Layer, tensor: str, addend: str | None) -> str:
        geometry = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
        if layer.pool:
            return node("MaxPool", [tensor], kernel_shape=[layer.size] * 2, **geometry)
        weight, bias = f"{layer.name}.weight", f"{layer.name}.bias"
        constants[weight], constants[bias] = network.weights[layer.name], network.biases[layer.name]
        tensor = node("Conv", [tensor, weight, bias], **geometry)
        if layer.upsample:
            nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            tensor = node("Resize", [tensor, "", "double"], mode="nearest", **nearest)
        if addend:
            tensor = node("Add", [tensor, addend])
        return node("Relu", [tensor]) if layer.relu else tensor

    output = forward(network.layers, INPUT, apply)
    shape: list[int | str] = [1, network.weights[network.layers[0].name].shape[1], "h", "w"]
    graph = onnx.helper.make_graph(
        nodes,
        "network",
        [onnx.helper.make_tensor_value_info(INPUT, onnx.TensorProto.FLOAT, shape)],
        [onnx.helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [onnx.helper.make_opsetid("", 17)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)


def onnx_runner(network: Network, threads: int) -> Callable[[Array], Array]:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # A memory plan is kept for every image size met, and spinning threads starve our own pool.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(
        to_onnx(network).SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return lambda image: session.run(None, {INPUT: image[None]})[0][0]
