"""Running ONNX graphs."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from egf_batch.cpus import SharedChange
from egf_batch.grid.arrays import Floats

Graph = Callable[[Mapping[str, NDArray[Any]]], Floats]

_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_telemetry = SharedChange()


@contextmanager
def _telemetry_off() -> Iterator[None]:
    """onnxruntime looks for this variable as it starts, and has no argument for it."""
    if _NO_TELEMETRY in os.environ:
        yield
        return
    os.environ[_NO_TELEMETRY] = "1"
    try:
        yield
    finally:
        del os.environ[_NO_TELEMETRY]


def open_graph(onnx: bytes) -> Graph:
    """A function from a graph's named inputs to its first output. Inputs that it does not take are ignored."""
    with _telemetry.during(_telemetry_off):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # The graphs are small: one thread is as quick, gives the same numbers everywhere, and fits any CPU limit.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
    names = [graph_input.name for graph_input in session.get_inputs()]

    def run(inputs: Mapping[str, NDArray[Any]]) -> Floats:
        output: Floats = session.run(None, {name: inputs[name] for name in names})[0]
        return output

    return run
