"""`trees`: gradient-boosted trees on the network's inputs, hour by hour. They err differently, so the blend gains."""

import json

import numpy as np

from egf_batch.cpus import in_threads, numpy_threads
from egf_batch.features.build import stored_features
from egf_batch.features.inputs import Inputs
from egf_batch.features.shape import to_quarter_hours
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats
from egf_batch.grid.quantities import SERIES
from egf_batch.models.base import Files, Predictor

NOTES_FILE = "trees.json"
OTHERS = "others"  # the forest for every series that has none of its own


def graph_file(forest: str) -> str:
    return f"trees.{forest}.onnx"


def hourly_rows(own: Floats, shared: Floats) -> Floats:
    """[..., hour, feature] twice, to [row, feature]."""
    both = np.concatenate(
        [own, np.broadcast_to(shared, (*own.shape[:-1], shared.shape[-1]))], axis=-1, dtype=np.float32
    )
    return both.reshape(-1, both.shape[-1])


def load(files: Files) -> Predictor:
    notes = json.loads(files[NOTES_FILE])
    features_of = stored_features(notes)
    opened = in_threads(open_graph, [files[graph_file(forest)] for forest in notes["forests"]], numpy_threads())
    graphs = dict(zip(notes["forests"], opened, strict=True))
    forest_of = np.array([name if name in graphs else OTHERS for name in SERIES])

    def predict(inputs: Inputs) -> Floats:
        inputs, features = features_of(inputs)
        output = np.zeros_like(features.anchor_mw)
        for forest, graph in graphs.items():
            rows = np.flatnonzero(inputs.reported & (forest_of == forest))
            if len(rows):
                output[rows] = graph({"rows": hourly_rows(features.own[rows], features.shared)}).reshape(
                    len(rows), -1, 24
                )
        return to_quarter_hours(inputs, (features.anchor_mw + features.unit_mw[..., None] * output)[..., None])

    return predict
