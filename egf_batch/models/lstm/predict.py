"""`lstm`: small networks shared by all series, averaged inside one ONNX graph."""

import json

import numpy as np

from egf_batch.features.build import stored_features
from egf_batch.features.inputs import Inputs
from egf_batch.features.shape import to_quarter_hours
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import LEVELS
from egf_batch.models.base import Files, Predictor

GRAPH_FILE = "lstm.onnx"
NOTES_FILE = "lstm.json"
# Training sometimes hides which series a sample is, so that one it never saw can be served under this id.
ANY_SERIES = len(SERIES)


def load(files: Files) -> Predictor:
    graph = open_graph(files[GRAPH_FILE])
    notes = json.loads(files[NOTES_FILE])
    learned, features_of = notes["series"], stored_features(notes)
    ids = np.array([row if name in learned else ANY_SERIES for row, name in enumerate(SERIES)])

    def predict(inputs: Inputs) -> Floats:
        inputs, features = features_of(inputs)
        rows = np.flatnonzero(inputs.reported)
        output = np.zeros((len(SERIES), inputs.leads, 24, len(LEVELS)), np.float32)
        output[rows] = graph(
            {
                "own": features.own[rows].reshape(-1, *features.own.shape[2:]),
                "shared": np.tile(features.shared, (len(rows), 1, 1)),
                "series": np.repeat(ids[rows], inputs.leads),
            }
        ).reshape(len(rows), *output.shape[1:])
        return to_quarter_hours(inputs, features.anchor_mw[..., None] + features.unit_mw[..., None, None] * output)

    return predict
