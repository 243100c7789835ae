"""From torch to ONNX, and the proof that nothing changed on the way."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats

_TOLERANCE = 1e-3


class Mean(nn.Module):
    """Several networks as one."""

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.stack([member(*inputs) for member in self.members]).mean(dim=0)


def to_onnx(network: nn.Module, examples: Mapping[str, Tensor]) -> bytes:
    """Export with a free first axis, from one example, and check the graph against torch on all of them."""
    buffer = io.BytesIO()
    network.eval()
    with warnings.catch_warnings():
        # The tracing exporter keeps an LSTM as one fast operator. The check below answers its warnings.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(example[:1] for example in examples.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(examples),
            output_names=["output"],
            dynamic_axes={name: {0: "sample"} for name in (*examples, "output")},
            opset_version=17,
            dynamo=False,
        )
    with torch.no_grad():
        expected = network(*examples.values()).numpy()
    served = open_graph(buffer.getvalue())({name: example.numpy() for name, example in examples.items()})
    check_served(served, expected)
    return buffer.getvalue()


def check_served(served: Floats, expected: Floats) -> None:
    if not np.allclose(served, expected, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise RuntimeError(f"the ONNX graph differs from its model by up to {np.abs(served - expected).max()}")
