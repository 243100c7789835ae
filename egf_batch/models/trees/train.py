"""Training `trees` with LightGBM: a forest for each series that matters to the mix, and one for the rest."""

from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from egf_batch.cpus import usable_cpus
from egf_batch.graphs import open_graph
from egf_batch.grid.arrays import Flags
from egf_batch.grid.quantities import SERIES
from egf_batch.models.base import Files
from egf_batch.models.trees.predict import NOTES_FILE, OTHERS, graph_file, hourly_rows
from egf_batch.progress import progress
from egf_batch.store.documents import to_json
from egf_batch.training.export import check_served
from egf_batch.training.job import Job
from egf_batch.training.samples import KINDS, Samples, samples_of

_OWN_FOREST_SHARE = 0.025  # of all series' usual errors
_ROUNDS = 420
# Neighbouring hours say nearly the same, so a share of them is enough. The shares were chosen on 2023.
_HOURS_KEPT = {"evening": 1.0, "morning": 0.6, "augmented": 0.15, "later days": 0.08}
_SETTINGS = {
    "objective": "huber",
    "alpha": 0.5,
    "learning_rate": 0.06,
    "num_leaves": 24,
    "min_data_in_leaf": 150,
    "feature_fraction": 0.25,
    "max_bin": 31,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


def train(job: Job) -> Files:
    samples = samples_of(job)
    errors_mw = np.bincount(samples.series, samples.unit_mw * (samples.kind == 0), len(SERIES))
    large = np.flatnonzero(errors_mw >= _OWN_FOREST_SHARE * errors_mw.sum())
    forests = {SERIES[row]: samples.series == row for row in large}
    small = ~np.isin(samples.series, large)
    forests[OTHERS] = small if (small & samples.fitted).any() else np.ones_like(small)
    random = np.random.default_rng(job.seed)
    files, curves = {}, {}
    for forest, chosen in progress(forests.items(), "Training trees"):
        if not (chosen & samples.fitted).any():
            continue
        thinning = 1 / len(np.unique(samples.series[chosen]))
        rows, outcome, weight = _rows(samples, chosen & samples.fitted, thinning, random)
        record: dict[str, Any] = {}
        fitting = lightgbm.Dataset(rows, outcome, weight=weight)
        booster = lightgbm.train(
            _SETTINGS | {"seed": job.seed, "num_threads": usable_cpus()},
            fitting,
            max(round(_ROUNDS * min(job.effort, 1) * min(len(rows) / 20_000, 1)), 5),
            valid_sets=[fitting],
            callbacks=[lightgbm.record_evaluation(record)],
        )
        graph = files[graph_file(forest)] = _to_onnx(booster)
        check_served(open_graph(graph)({"rows": rows[:2000]})[:, 0], np.asarray(booster.predict(rows[:2000])))
        curves[forest] = [round(loss, 5) for loss in record["training"]["huber"][::10]]
    return files | {NOTES_FILE: to_json(samples.notes | {"forests": curves})}


def _rows(samples: Samples, chosen: Flags, thinning: float, random: np.random.Generator) -> list[NDArray[Any]]:
    share = np.array([_HOURS_KEPT[kind] for kind in KINDS])[samples.kind] * thinning
    kept = chosen[:, None] & np.isfinite(samples.outcome) & (random.random(samples.outcome.shape) < share[:, None])
    sample, hour = np.nonzero(kept)
    rows = hourly_rows(samples.own[sample, hour], samples.shared[samples.lesson[sample], hour])
    return [rows, samples.outcome[sample, hour], samples.recency[sample]]


def _to_onnx(booster: lightgbm.Booster) -> bytes:
    """One TreeEnsemble operator, which is half the size of what the usual converters write."""
    splits: list[list[Any]] = []
    leaves: list[float] = []

    def add(node: dict[str, Any]) -> tuple[int, bool]:
        """A node's position among its kind, and whether it is a leaf."""
        if "split_feature" not in node:
            leaves.append(node["leaf_value"])
            return len(leaves) - 1, True
        position = len(splits)
        splits.append([])
        splits[position] = [
            node["split_feature"],
            node["threshold"],
            *add(node["left_child"]),
            *add(node["right_child"]),
        ]
        return position, False

    def as_split(root: dict[str, Any]) -> dict[str, Any]:
        """A tree has to begin with a split, even one that learned a constant."""
        constant = {"split_feature": 0, "threshold": 0.0, "left_child": root, "right_child": root}
        return root if "split_feature" in root else constant

    roots = [add(as_split(tree["tree_structure"]))[0] for tree in booster.dump_model()["tree_info"]]
    features, thresholds, left, left_is_leaf, right, right_is_leaf = zip(*splits, strict=True)
    # Rounded down, a threshold divides single-precision inputs exactly as it did in double precision.
    single = np.array(thresholds, np.float32)
    single = np.where(single > np.array(thresholds), np.nextafter(single, np.float32(-np.inf)), single)
    node = helper.make_node(
        "TreeEnsemble",
        ["rows"],
        ["output"],
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=roots,
        nodes_featureids=features,
        nodes_splits=numpy_helper.from_array(single),
        nodes_modes=numpy_helper.from_array(np.zeros(len(splits), np.uint8)),  # "less or equal"
        nodes_truenodeids=left,
        nodes_trueleafs=list(map(int, left_is_leaf)),
        nodes_falsenodeids=right,
        nodes_falseleafs=list(map(int, right_is_leaf)),
        leaf_targetids=[0] * len(leaves),
        leaf_weights=numpy_helper.from_array(np.array(leaves, np.float32)),
    )
    rows = helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, booster.num_feature()])
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, [None, 1])
    opsets = [helper.make_opsetid("ai.onnx.ml", 5), helper.make_opsetid("", 21)]
    model = helper.make_model(helper.make_graph([node], "trees", [rows], [output]), opset_imports=opsets, ir_version=10)
    return bytes(model.SerializeToString())
