"""A stored model is given exactly what it was trained on, whatever the code has learned to build since."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest

import egf_batch
from egf_batch.features.batch import Batch
from egf_batch.features.build import FeatureBuilder, build_features, full_signature
from egf_batch.features.signature import Signature
from egf_batch.forecasting.forecaster import Forecaster
from egf_batch.grid.errors import InputError
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import MEDIAN
from egf_batch.history.view import Timeline
from egf_batch.models.base import Model
from egf_batch.models.baselines import persistence
from egf_batch.models.sarima import predict as sarima
from egf_batch.signals.derived import MixSignals
from egf_batch.signals.emissions import emission_factors
from tests.features.test_blocks import kernels
from tests.support.grids import EVENING, ZONE, grid, inputs_on

DELIVERY = date(2024, 5, 15)


def test_only_the_named_features_are_built_and_in_that_order():
    batch, full = Batch((inputs_on(grid(), DELIVERY),)), full_signature()
    few = replace(full, own=("freshness", "reference"), shared=("sun",))
    everything, some = (build_features(batch, signature, kernels()) for signature in (full, few))
    np.testing.assert_array_equal(some.own, everything.own[..., [full.own.index(name) for name in few.own]])
    np.testing.assert_array_equal(some.shared[..., 0], everything.shared[..., full.shared.index("sun")])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"own": ["moon_phase"]}, "moon_phase"),
        ({"terms": ["gas_price"]}, "gas_price"),
        ({"targets": ["load", "fusion"]}, "fusion"),
        ({"levels": [0.1, 0.5, 0.9]}, "its quantile levels"),
        ({"context_days": [112]}, "context_days"),
    ],
)
def test_what_this_release_cannot_build_is_refused_by_name(change, named):
    with pytest.raises(InputError, match=f"cannot give it {named}"):
        FeatureBuilder({"signature": asdict(full_signature()) | change})


def test_a_model_without_a_signature_has_the_released_one():
    released = Signature.stored({}, "blocks", full_signature())
    assert [len(names) for names in (released.targets, released.own, released.shared)] == [13, 50, 113]


def test_a_series_that_is_newer_than_a_model_comes_from_the_other_members():
    older = replace(sarima.SIGNATURE, targets=tuple(name for name in SERIES if name != "waste"))
    files = {sarima.FILE: json.dumps(older.to_notes() | {"series": {}}).encode()}
    models = {"sarima": Model(sarima.load(files), "old"), "persistence": Model(persistence)}
    timeline = Timeline(grid(), ZONE, date(2024, 3, 1), DELIVERY)
    forecaster = Forecaster(timeline, models, 1, MixSignals(emission_factors(ZONE, None)))
    (forecast,) = forecaster.issue([timeline.on(DELIVERY, EVENING)], [*models, "ensemble"])
    by_model = {model: dict(zip(forecast.names, levels, strict=True)) for model, levels in forecast.quantiles.items()}
    assert np.isnan([by_model["sarima"][name] for name in ("waste", "co2_intensity")]).all()
    assert np.isfinite([by_model["ensemble"][name] for name in ("waste", "co2_intensity", "gas")]).all()
    np.testing.assert_array_equal(*(by_model[model]["waste"][..., MEDIAN] for model in ("ensemble", "persistence")))


def test_a_new_target_and_a_new_driver_in_the_table_leave_the_starter_as_it_is(tmp_path):
    package = Path(egf_batch.__file__).parent
    table = shutil.copytree(package, tmp_path / "egf_batch") / "grid/quantities.py"
    lines = '_generation("fusion"), Quantity("gas_price", Role.KNOWN_AHEAD, "EUR/MWh", public=time(12)),'
    table.write_text(table.read_text().replace("_TABLE = (", f"_TABLE = ({lines}"))
    program = (
        f"import sys; sys.path.append({str(package.parent)!r}); from egf_batch.grid.quantities import SERIES; "
        "from tests.compatibility.stored_outputs import differences, outputs; print(SERIES[0], differences(outputs()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).strip() == "fusion []"
