"""Building an ONNX graph node by node, and opening it in ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike

from mrgpu_kernels.network.layers import INPUT

EXTENSIONS = "com.microsoft"  # ONNX Runtime's own operators


class Graph:
    """A graph with one input, named `INPUT`. A side of `shape` that is a word may vary."""

    def __init__(self, dtype: DTypeLike, shape: Sequence[int | str]) -> None:
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._input = onnx.helper.make_tensor_value_info(INPUT, kind, shape)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and return its output's name. An input is a name or a NumPy constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"tensor{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operation, names, [output], **attributes))
        return output

    def model(self, outputs: Sequence[str]) -> onnx.ModelProto:
        results = [onnx.helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = onnx.helper.make_graph(
            self._nodes, "network", [self._input], results, self._constants
        )
        opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid(EXTENSIONS, 1)]
        return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        return name


def open_session(model: onnx.ModelProto, threads: int, optimize: bool = True) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # A memory plan is kept for every image size met, and spinning threads starve our own pool.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
