"""`seq2seq`, `cnn-lstm` and `transformer`: a graph from one series' last hours to its quantiles on one delivery day."""

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.features.sequence import CONTEXT_HOURS, with_drivers
from egf_batch.features.window import Window
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.models.base import Files, Predictor, as_signed, one_by_one
from egf_batch.models.reference.stored import file_ending, notes_of


def load(files: Files) -> Predictor:
    _, signature = notes_of(files, "with_drivers")
    graph = open_graph(file_ending(files, ".onnx"))

    def predict(inputs: Inputs) -> Floats:
        window = Window(inputs)
        encoding, rows = with_drivers(window, signature), np.flatnonzero(inputs.reported)
        past = encoding.past[rows]
        values = np.zeros((len(signature.targets), inputs.leads, 24, len(signature.levels)), np.float32)
        for lead, day in enumerate(np.arange(-24 * inputs.leads, 0).reshape(-1, 24)):
            steps = np.concatenate([np.arange(CONTEXT_HOURS), day])
            values[rows, lead] = graph(
                {
                    "past": first_known(past, 0),
                    "known": np.isfinite(past).astype(np.float32),
                    "own": encoding.own[rows[:, None], steps],
                    "shared": np.tile(encoding.shared[steps], (len(rows), 1, 1)),
                    "series": rows,
                }
            )
        return window.forecast(encoding.in_mw(values.reshape(len(signature.targets), -1, len(signature.levels))))

    return as_signed(signature, one_by_one(predict))
