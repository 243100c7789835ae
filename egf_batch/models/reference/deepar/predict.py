"""`deepar`: a graph gives the distribution of the next hour, and paths drawn from it give the quantiles."""

import numpy as np

from egf_batch.features.inputs import Inputs
from egf_batch.features.sequence import CONTEXT_HOURS, with_drivers
from egf_batch.features.window import Window, mirrored, quantiles_of
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats, first_known
from egf_batch.models.base import Files, Predictor, as_signed, one_by_one
from egf_batch.models.reference.stored import file_ending, notes_of

FREEDOM = 4  # of the Student's t that each hour is drawn from
_PATHS = 40


def load(files: Files) -> Predictor:
    notes, signature = notes_of(files, "with_drivers")
    state_size, graph = notes["state_size"], open_graph(file_ending(files, ".onnx"))

    def predict(inputs: Inputs) -> Floats:
        window = Window(inputs)
        encoding, rows = with_drivers(window, signature), np.flatnonzero(inputs.reported)

        def advance(step: int, series: np.ndarray, previous: Floats, state: Floats) -> Floats:
            """[sample, the location, the scale, and then the state]"""
            return graph(
                {
                    "previous": first_known(previous, 0),
                    "known": np.isfinite(previous).astype(np.float32),
                    "own": encoding.own[series, step],
                    "shared": np.tile(encoding.shared[step], (len(series), 1)),
                    "series": series,
                    "state": state,
                }
            )

        state: Floats = np.zeros((len(rows), state_size), np.float32)
        for step in range(1, CONTEXT_HOURS):
            state = advance(step, rows, encoding.past[rows, step - 1], state)[:, 2:]

        series, state = np.repeat(rows, _PATHS), np.repeat(state, _PATHS, axis=0)
        noise = mirrored(window.random().standard_t(FREEDOM, (window.horizon, len(signature.targets), _PATHS // 2)))
        paths = [encoding.past[series, -1]]
        for hour in range(window.horizon):
            output = advance(CONTEXT_HOURS + hour, series, paths[-1], state)
            paths.append(output[:, 0] + output[:, 1] * noise[hour, rows].ravel())
            state = output[:, 2:]
        values = np.zeros((len(signature.targets), window.horizon, len(signature.levels)), np.float32)
        values[rows] = quantiles_of(np.reshape(paths[1:], (window.horizon, len(rows), _PATHS))).swapaxes(0, 1)
        return window.forecast(encoding.in_mw(values))

    return as_signed(signature, one_by_one(predict))
