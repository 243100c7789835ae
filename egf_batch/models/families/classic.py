"""`lstm-step` and `lstm-block`: a graph that continues all series together for a fixed number of hours."""

import numpy as np

from egf_batch.history.view import Floats
from egf_batch.models.base import Files, Predictor
from egf_batch.models.families.encoding import CONTEXT_HOURS, plain
from egf_batch.models.families.stored import file_ending, notes_of
from egf_batch.models.families.window import Window
from egf_batch.models.inputs import Inputs
from egf_batch.models.runtime import open_graph


def load(files: Files) -> Predictor:
    hours, graph = notes_of(files)["hours"], open_graph(file_ending(files, ".onnx"))

    def predict(inputs: Inputs) -> Floats:
        window = Window(inputs)
        encoding = plain(window)
        path_mw, calendar = encoding.past, np.pad(encoding.shared, ((0, hours), (0, 0)))
        for start in range(0, window.horizon, hours):
            given = {
                "past_mw": path_mw[None, :, start:],
                "calendar": calendar[None, start : start + CONTEXT_HOURS + hours],
            }
            path_mw = np.concatenate([path_mw, graph(given)[0] * inputs.reported[:, None]], axis=1)
        return window.forecast(path_mw[:, : CONTEXT_HOURS + window.horizon, None])

    return predict
