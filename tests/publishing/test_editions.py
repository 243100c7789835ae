"""Editions go by the market's clock, and those that the first release named by the zone's still count."""

from dataclasses import replace
from datetime import date, time, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.days import DAY, at_local
from egf_batch.grid.editions import EVENING, MORNING, delivery_day
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import find_zone
from egf_batch.history.archive import write_history
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.status import status
from egf_batch.publishing.folders import write_folder
from egf_batch.publishing.ranking import pointer_of
from egf_batch.publishing.runs import run_prefix
from egf_batch.store.documents import to_json, to_parquet
from tests.support.grids import run_published
from tests.support.operation import TODAY, ZONE, at, grid


@given(
    st.dates(date(2024, 1, 1), date(2024, 12, 31)), st.sampled_from(["PT", "FI"]), st.sampled_from([MORNING, EVENING])
)
def test_an_edition_is_due_at_the_same_moment_everywhere(day, zone, edition):
    moment = at_local(day, edition, ZONE)
    assert [delivery_day(moment - timedelta(seconds=s), edition, find_zone(zone)) for s in (1, 0)] == [day, day + DAY]


@pytest.mark.parametrize(("zone", "old_name"), [("FI", "1930"), ("PT", "1730")])
def test_a_store_of_the_first_release_raises_no_alarm_before_or_after_its_next_run(folder, zone, old_name):
    zone, request = find_zone(zone), Request(models=("ensemble",))
    write_history(folder, zone, Readings(grid(), "entsoe"))

    def there(day, clock="19:45"):
        return replace(at(folder, day, clock), zone=zone)

    def missed(day, editions=None):
        return [
            each["message"][:17] for each in status(there(day), editions)["problems"] if each["kind"] == "missed_run"
        ]

    made = forecast(there(TODAY), None, request, offline=True, publishing=False).run
    stored = {
        name: value for name, value in made.manifest.items() if name not in ("backfill", "revision", "issue_timezone")
    }
    stored |= {"issue": old_name, "prefix": run_prefix(zone, TODAY + DAY, old_name, "old")}
    pointer = to_json({name: stored[name] for name in pointer_of(made.manifest) if name in stored})
    table = to_parquet(made.forecast, run=pointer.decode())
    write_folder(folder, stored, {"forecast.parquet": table, "inputs.parquet": to_parquet(pl.DataFrame({"a": [1]}))})
    folder.put(f"forecasts/zone={zone.name}/date={TODAY + DAY}/issue={old_name}/forecast.parquet", table)
    for name in (old_name, "latest"):
        folder.put(f"latest/zone={zone.name}/{name}.json", pointer)

    assert missed(TODAY) == missed(TODAY, [EVENING]) == []
    assert missed(TODAY + DAY) == ["The 18:30 edition"]
    for day in (None, TODAY + DAY):
        for edition in (None, EVENING, time.fromisoformat(old_name)):
            assert run_published(there(TODAY), day, edition).manifest["issue"] == old_name
    assert forecast(there(TODAY + DAY), None, request, offline=True, scheduled=True).run.manifest["issue"] == "1830"
    assert (missed(TODAY + DAY), run_published(there(TODAY), None, EVENING).manifest["issue"]) == ([], "1830")
