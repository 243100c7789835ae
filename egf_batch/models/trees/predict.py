"""`trees`: gradient-boosted trees on the network's inputs, hour by hour. They err differently, so the blend gains."""

import json

import numpy as np

from egf_batch.cpus import in_threads, numpy_threads
from egf_batch.features.batch import Batch
from egf_batch.features.build import FeatureBuilder
from egf_batch.features.shape import to_quarter_hours
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Floats
from egf_batch.models.base import Files, Predictor, as_signed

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
    features_of = FeatureBuilder(notes)
    opened = in_threads(open_graph, [files[graph_file(forest)] for forest in notes["forests"]], numpy_threads())
    graphs = dict(zip(notes["forests"], opened, strict=True))
    forest_of = np.array([name if name in graphs else OTHERS for name in features_of.signature.targets])

    def predict(batch: Batch) -> Floats:
        batch, features = features_of(batch)
        output, reported = np.zeros_like(features.anchor_mw), batch.stack(lambda inputs: inputs.reported)
        for forest, graph in graphs.items():
            origins, rows = np.nonzero(reported & (forest_of == forest))
            if len(rows):
                hours = hourly_rows(features.own[origins, rows], features.shared[origins])
                output[origins, rows] = graph({"rows": hours}).reshape(len(rows), -1, 24)
        hourly_mw = features.anchor_mw + features.unit_mw * output
        return np.stack(list(map(to_quarter_hours, batch.each, hourly_mw[..., None])))

    return as_signed(features_of.signature, predict)
