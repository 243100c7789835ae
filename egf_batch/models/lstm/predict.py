"""`lstm`: small networks shared by all series, averaged inside one ONNX graph."""

import json

import numpy as np

from egf_batch.features.batch import Batch
from egf_batch.features.build import FeatureBuilder
from egf_batch.features.shape import to_quarter_hours
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats
from egf_batch.models.base import Files, Predictor, as_signed

GRAPH_FILE = "lstm.onnx"
NOTES_FILE = "lstm.json"


def load(files: Files) -> Predictor:
    graph, notes = open_graph(files[GRAPH_FILE]), json.loads(files[NOTES_FILE])
    features_of = FeatureBuilder(notes)
    targets, levels = features_of.signature.targets, features_of.signature.levels
    # Training sometimes hides which series a sample is, so that one it never saw can be served under the last id.
    ids = np.array([row if name in notes["series"] else len(targets) for row, name in enumerate(targets)])

    def predict(batch: Batch) -> Floats:
        batch, features = features_of(batch)
        origins, rows = np.nonzero(batch.stack(lambda inputs: inputs.reported))
        output = np.zeros((*features.anchor_mw.shape, len(levels)), np.float32)
        output[origins, rows] = graph(
            {
                "own": features.own[origins, rows].reshape(-1, *features.own.shape[-2:]),
                "shared": features.shared[origins].reshape(-1, *features.shared.shape[-2:]),
                "series": np.repeat(ids[rows], batch.leads),
            }
        ).reshape(len(rows), *output.shape[2:])
        hourly_mw = features.anchor_mw[..., None] + features.unit_mw[..., None] * output
        return np.stack(list(map(to_quarter_hours, batch.each, hourly_mw)))

    return as_signed(features_of.signature, predict)
