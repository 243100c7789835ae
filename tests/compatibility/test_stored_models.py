"""A properly trained model is still given the inputs that it was trained on."""

from dataclasses import replace

import numpy as np
import pytest

from egf_batch.features import build as features
from tests.compatibility.stored_outputs import OUTPUTS, differences, outputs


def test_the_starter_sees_and_says_what_it_did_when_it_was_released():
    assert differences(outputs()) == []


@pytest.mark.parametrize(("part", "first", "second"), [("own", 12, 13), ("shared", 0, 1)])
def test_two_swapped_features_show_in_the_forecasts(monkeypatch, part, first, second):
    build = features.build_features

    def swapped(*arguments):
        built = build(*arguments)
        values = getattr(built, part).copy()
        values[..., [first, second]] = values[..., [second, first]]
        return replace(built, **{part: values})

    monkeypatch.setattr(features, "build_features", swapped)
    assert {"evening lstm", "evening trees", f"evening {part}"} <= set(differences(outputs()))


@pytest.mark.parametrize("part", ["own", "shared"])
def test_any_two_swapped_features_would_show(part):
    with np.load(OUTPUTS) as stored:
        by_feature = np.concatenate([values for name, values in stored.items() if name.endswith(part)])
    apart = np.abs(by_feature[:, None] - by_feature[:, :, None]).max(axis=0) + np.eye(by_feature.shape[1])
    assert np.argwhere(apart < 0.04).tolist() == []
