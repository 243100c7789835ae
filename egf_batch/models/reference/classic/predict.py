"""`lstm-step` and `lstm-block`: a graph that continues all series together for a fixed number of hours."""

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.features.sequence import CONTEXT_HOURS, plain
from egf_batch.features.window import Window
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats
from egf_batch.models.base import Files, Predictor, as_signed, one_by_one
from egf_batch.models.reference.stored import file_ending, notes_of


def load(files: Files) -> Predictor:
    (notes, signature), graph = notes_of(files, "plain"), open_graph(file_ending(files, ".onnx"))
    hours, learned = notes["hours"], np.isin(signature.targets, notes["series"])

    def predict(inputs: Inputs) -> Floats:
        window = Window(inputs)
        encoding, used = plain(window, signature), (learned & inputs.reported)[:, None]
        path_mw, calendar = encoding.past, np.pad(encoding.shared, ((0, hours), (0, 0)))
        for start in range(0, window.horizon, hours):
            steps = calendar[None, start : start + CONTEXT_HOURS + hours]
            continued = graph({"past_mw": (path_mw[:, start:] * used)[None], "calendar": steps})[0]
            # A series that training never saw is kept from the network, and repeats its last day.
            repeated = np.tile(path_mw[:, -24:], hours // 24)
            path_mw = np.concatenate([path_mw, np.where(used, continued, repeated)], axis=1)
        return window.forecast(path_mw[:, : CONTEXT_HOURS + window.horizon, None])

    return as_signed(signature, one_by_one(predict))
