import json
import logging
import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from egf_batch.forecasting.issuing import Request
from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import Readings
from egf_batch.grid.zones import find_zone
from egf_batch.history import fetching
from egf_batch.history.archive import read_history, read_index, write_history
from egf_batch.history.fetching import Update
from egf_batch.pipelines.export import load_history
from egf_batch.pipelines.fetch import fetch
from egf_batch.pipelines.forecast import forecast
from egf_batch.pipelines.import_files import import_files
from egf_batch.sources import download, http
from egf_batch.sources.entsoe import client as entsoe
from egf_batch.store import open_store
from testbed.documents import acknowledgement
from testbed.services import TOKEN, Entsoe, Reply, Smard
from tests.support.cli import contents, egf
from tests.support.readings import DE_LU, lively, utc

TABLE = lively("2022-01-01", 104)
NOW = utc("2022-04-10T16:30")  # 18:30 in Germany
FIRST, TOMORROW = date(2022, 1, 20), date(2022, 4, 11)
DAY = (date(2022, 2, 1), date(2022, 2, 1))


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(http, "LIMITS", http.Limits(pauses_s=(0, 0)))
    monkeypatch.setattr(http, "_banned_until", {})


@pytest.fixture
def folder(tmp_path):
    return open_store(str(tmp_path / "store"))


@pytest.fixture(params=[Entsoe, Smard])
def server(request):
    with request.param(TABLE, now=NOW) as server:
        yield server


@pytest.fixture
def platform():
    with Entsoe(TABLE, now=NOW) as server:
        yield server


def bring_up_to_date(settings, *days, **options):
    return fetching.bring_up_to_date(settings.store, settings.zone, settings.access, *days, **options)


def oldest_asked(server):
    """The UTC day on which the oldest request since the last call begins."""
    requests, server.requests = server.requests, []
    if isinstance(server, Entsoe):
        return min(utc(request.params["periodStart"][:8]) for request in requests).date()
    stamps = [request.path.removesuffix(".json").rpartition("_")[2] for request in requests]
    return date(1970, 1, 1) + timedelta(milliseconds=min(int(stamp) for stamp in stamps if stamp.isdigit()))


def assert_holds_what_is_out(settings, server, first=FIRST):
    history = load_history(settings)
    start = utc(f"{first - timedelta(1)}T23:00")
    for column in TABLE.columns[1:]:
        assert history.select("time", column).drop_nulls().equals(server.published(column, start, utc("2023-01-01")))


def test_an_empty_store_gets_everything_that_is_out_across_a_clock_change(server, store):
    settings = server.settings(store)
    assert bring_up_to_date(settings, FIRST, TOMORROW) == Update()
    assert_holds_what_is_out(settings, server)
    assert read_index(store, DE_LU).publisher == type(server).__name__.lower()


def test_the_next_day_asks_only_for_the_last_weeks_and_takes_revisions_but_no_holes(server, folder):
    settings = server.settings(folder)
    bring_up_to_date(settings, FIRST, TOMORROW)
    server.requests, server.now = [], NOW + timedelta(days=1)
    server.table = TABLE.with_columns(pl.col("gas") + 1, lignite=pl.lit(None, pl.Float64))
    assert bring_up_to_date(settings, FIRST, TOMORROW + timedelta(1)) == Update()
    assert oldest_asked(server) == date(2022, 3, 20)
    day = load_history(settings, date(2022, 4, 1), date(2022, 4, 1)).join(TABLE, on="time")
    assert day.select(
        pl.col("gas") - pl.col("gas_right"), pl.col("lignite") - pl.col("lignite_right")
    ).unique().rows() == [(1, 0)]


def test_a_series_that_the_zone_never_reports_is_asked_for_once(server, folder):
    server.table = TABLE.drop("tso_solar", "tso_wind_onshore", "tso_wind_offshore")
    assert bring_up_to_date(server.settings(folder), *DAY) == Update()
    server.requests = []
    assert bring_up_to_date(server.settings(folder), *DAY) == Update()
    assert server.requests == []


def test_imported_days_count_as_had_until_a_refresh(server, folder, tmp_path):
    table = TABLE.with_columns(waste=1.0) if isinstance(server, Entsoe) else TABLE
    table.filter(pl.col("time") < utc("2022-03-07")).write_parquet(tmp_path / "a.parquet")
    settings = server.settings(folder)
    import_files(settings, [tmp_path / "a.parquet"])
    bring_up_to_date(settings, FIRST, TOMORROW)
    assert oldest_asked(server) == date(2022, 3, 6)
    assert (fetch(settings, *DAY).requests, fetch(settings, *DAY, refresh=True).requests > 0) == (0, True)


def test_a_poll_for_drivers_asks_for_nothing_else_and_finds_them_once_they_are_out(server, folder):
    settings, server.now = server.settings(folder), utc("2022-04-10T09:00")
    bring_up_to_date(settings, TOMORROW, TOMORROW, drivers_only=True)
    assert list(read_index(folder, DE_LU).spans) == ["tso_load"]
    server.now = NOW
    bring_up_to_date(settings, date(2022, 4, 10), TOMORROW, drivers_only=True)
    assert sorted(read_index(folder, DE_LU).spans) == sorted(TABLE.columns[-5:])


def test_an_interrupted_backfill_keeps_what_it_has_and_resumes(server, folder, monkeypatch):
    def interrupted(outcomes, _, total):
        for _ in range(total - 2):
            yield next(outcomes)
        raise KeyboardInterrupt

    settings, last = server.settings(folder), date(2022, 3, 20)
    with monkeypatch.context() as patch:
        patch.setattr(fetching, "progress", interrupted)
        with pytest.raises(KeyboardInterrupt):
            fetch(settings, FIRST, last)
    assert fetch(settings, FIRST, last).requests == 2
    fetch(settings, FIRST)
    assert_holds_what_is_out(settings, server)


FAULTS = {
    "maintenance": (Reply(503, b"<html>Service Temporarily Unavailable</html>"), "HTTP 503"),
    "plain 404": (Reply(404, b"404 page not found"), "HTTP 404"),
    "firewall": (Reply(403, b"Forbidden"), "HTTP 403"),
    "page with 200": (Reply(200, b"<html>Please check back soon.</html>"), "cannot be read"),
    "empty": (Reply(200), "cannot be read"),
    "cut off": (Reply(200, b"x" * 100, cut_at=50), "cut off"),
    "silent": (Reply(silent=True), "does not answer"),
    "dripping": (Reply(200, b" " * 10_000, drip=True), "too slowly"),
    "endless": (Reply(200, b" " * (2**20 + 1)), "more than 1 MB"),
    "redirect": (Reply(302, headers={"Location": "/elsewhere"}), "has moved"),
    "banned": (Reply(429), "after 16:40 UTC"),
    "refused": (None, "cannot be reached"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_an_outage_is_named_stores_nothing_blames_no_token_and_shows_no_secret(
    server, folder, name, monkeypatch, caplog
):
    reply, cause = FAULTS[name]
    limits = {"silent": {"silence_s": 0.05}, "dripping": {"download_s": 0.05}}.get(name, {})
    monkeypatch.setattr(http, "LIMITS", replace(http.LIMITS, answer_bytes=2**20, **limits))
    caplog.set_level(logging.DEBUG)
    server.fault = lambda _: reply
    if not reply:
        server.stop()
    url = server.url.replace("//", "//user:hunter2@")
    update = bring_up_to_date(server.settings(folder, urls={"entsoe": url, "smard": url}), date(2017, 1, 1), TOMORROW)
    assert not update.token_rejected
    assert update.problems
    assert all(cause in problem for problem in update.problems)
    assert contents(folder) == {}
    assert len(server.requests) < 120
    shown = str(update) + caplog.text + "".join(request.line for request in server.requests)
    assert not [secret for secret in (TOKEN, "hunter2", "elsewhere") if secret in shown]


def test_a_request_that_no_time_out_ends_does_not_hang_the_job(platform, folder, monkeypatch):
    monkeypatch.setattr(download, "STALL_S", 0.05)
    platform.fault = lambda _: Reply(silent=True)
    assert "stopped answering" in bring_up_to_date(platform.settings(folder), *DAY).problems[0]


def test_a_document_that_ends_early_is_asked_for_again(server, folder):
    seen = set()

    def cut_once(request):
        if request.line not in seen:
            seen.add(request.line)
            reply = server.answer(request)
            return replace(reply, body=reply.body[:-9])

    server.fault, settings = cut_once, server.settings(folder)
    assert bring_up_to_date(settings, date(2022, 3, 26), TOMORROW) == Update()
    assert_holds_what_is_out(settings, server, date(2022, 3, 26))


def test_a_failing_operator_forecast_does_not_cost_the_load_and_is_fetched_later(server, folder):
    server.fault = lambda request: (
        Reply(503) if "/411/" in request.path or "A65&processType=A01" in request.line else None
    )
    settings = server.settings(folder)
    assert len(bring_up_to_date(settings, *DAY).problems) == 1
    assert load_history(settings).columns == [name for name in TABLE.columns if name != "tso_load"]
    server.fault = lambda _: None
    assert fetch(settings, *DAY).requests == 1


def test_a_refused_query_is_not_taken_for_no_data_and_its_text_shows_no_token(platform, folder):
    platform.fault = lambda _: Reply(400, acknowledgement(f"Interval is larger than 'P1M' for {TOKEN}"))
    (problem,) = bring_up_to_date(platform.settings(folder), *DAY).problems
    assert "refused the query (HTTP 400): Interval is larger than 'P1M' for ***" in problem


def test_the_real_messages_are_told_apart(platform, folder, shared):
    for path in (shared / "formats/entsoe-errors").glob("*.*ml"):
        platform.fault = lambda _, path=path: Reply(401 if "401" in path.name else 200, path.read_bytes())
        update = bring_up_to_date(platform.settings(folder), *DAY)
        assert (bool(update.problems), update.token_rejected) == ("401" in path.name,) * 2


@pytest.mark.parametrize("token", ["wrong-token", "wrong\ntoken", "wrong-tökén", None])
def test_a_wrong_or_missing_token_is_rejected_without_being_shown(platform, folder, token):
    write_history(folder, DE_LU, Readings(TABLE[:1], "entsoe"))
    update = bring_up_to_date(platform.settings(folder, tokens={"entsoe": token}), date(2017, 1, 1), TOMORROW)
    assert update.token_rejected
    assert "ENTSOE_API_KEY" in update.problems[0]
    assert "wrong" not in str(update)
    assert len(platform.requests) <= 8


def test_a_ban_is_not_prolonged_by_later_polls(platform, folder):
    platform.fault, settings = lambda _: Reply(429), platform.settings(folder)
    bring_up_to_date(settings, FIRST, TOMORROW)
    assert len(platform.requests) <= 8  # those that were already under way
    platform.fault, platform.requests, platform.now = lambda _: None, [], NOW + timedelta(minutes=9)
    assert bring_up_to_date(settings, *DAY).problems
    assert platform.requests == []
    platform.now = NOW + timedelta(minutes=10)
    assert bring_up_to_date(settings, *DAY) == Update()


def test_a_short_retry_after_is_waited_for(platform, folder, monkeypatch):
    waits, replies = [], [Reply(429, headers={"Retry-After": 20})]
    monkeypatch.setattr(http.time, "sleep", waits.append)
    platform.fault = lambda _: replies.pop() if replies else None
    assert len(entsoe.Client(platform.settings(folder).access).load(DE_LU, *DAY)) == 96
    assert 0 < max(waits) <= 20


@pytest.mark.parametrize(("processes", "limit"), [(1, 6), (4, 12)])
def test_the_processes_of_a_job_keep_to_the_rate_limit_together(platform, folder, monkeypatch, processes, limit):
    waits = []
    monkeypatch.setattr(entsoe, "_REQUESTS_PER_MINUTE", limit)
    monkeypatch.setattr(http.time, "sleep", lambda seconds: seconds and waits.append(len(platform.requests)))
    client = entsoe.Client(replace(platform.settings(folder), processes=processes).access)
    for _ in range(4):
        client.load(DE_LU, *DAY)
    assert waits == [3]


def test_prices_are_paged_and_a_country_takes_its_bidding_zones(folder, monkeypatch):
    monkeypatch.setattr(entsoe, "_SERIES_PER_PAGE", 3)
    with Entsoe(TABLE, "DE") as server:
        server.series_per_page = 3
        prices = entsoe.Client(server.settings(folder).access).price(server.zone, date(2022, 2, 1), date(2022, 2, 3))
    assert prices.equals(server.published("price", utc("2022-01-31T23:00"), utc("2022-02-03T23:00")))


def test_an_hourly_zone_on_another_clock_gets_its_own_days(folder):
    with Entsoe(TABLE[::4], "FI", NOW) as server:
        fetch(settings := server.settings(folder), date(2022, 3, 27), date(2022, 3, 27))
    history = load_history(settings)
    assert (len(history), history["time"][0], history.null_count().sum_horizontal().item()) == (
        92,
        utc("2022-03-26T22:00"),
        0,
    )


def test_a_border_gives_both_directions(folder):
    with Entsoe(lively("2022-01-31", 3, flow_from_NL=100, flow_to_NL=900)) as server:
        flows = entsoe.Client(server.settings(folder).access).border(DE_LU, find_zone("NL"), *DAY)
    assert flows.equals(server.table[92:188])


def test_smards_hydro_is_hydropower_and_pumped_storage_and_closed_nuclear_is_not_asked_for(folder):
    table = lively("2024-01-01", 4, load=1, hydro=100, pumped_storage=10, pumped_storage_consumption=50)
    with Smard(table) as server:
        assert not fetch(settings := server.settings(folder), date(2024, 1, 2), date(2024, 1, 2)).problems
    assert load_history(settings)["hydro"].equals((table["hydro"] + table["pumped_storage"])[92:188])
    assert not [request for request in server.requests if "/1224/" in request.path]


def test_the_publisher_stays_when_a_token_appears_and_switching_loses_nothing(platform, store):
    platform.table = TABLE.with_columns(pl.col("load") + 700)
    with Smard(TABLE, now=NOW) as smard:
        fetch(smard.settings(store), date(2022, 4, 1))
        write_history(store, DE_LU, Readings(lively("2022-04-01", 1, flow_to_NL=5), None))
        settings = platform.settings(store, urls={"smard": smard.url})
        assert fetch(settings, date(2022, 4, 1)).source == "smard"
        with pytest.raises(InputError, match="--switch-source"):
            fetch(settings, source="entsoe")
        old = load_history(settings)

        platform.fault = lambda request: Reply(503) if "A75" in request.line else None
        assert fetch(settings, source="entsoe", switch_source=True).problems
        assert load_history(settings).equals(old)

        platform.fault = lambda _: None
        assert not fetch(settings, source="entsoe", switch_source=True).problems
        assert load_history(settings).equals(old.with_columns(pl.col("load") + 700))

        fetch(settings, date(2022, 4, 9), source="smard", switch_source=True)
        assert load_history(settings).equals(old)


def test_a_source_without_measurements_does_not_replace_a_history(platform, folder):
    write_history(folder, DE_LU, Readings(lively("2020-01-01", 1), "smard"))
    with pytest.raises(InputError, match="stays as it is"):
        fetch(platform.settings(folder), last=date(2020, 1, 2), source="entsoe", switch_source=True)
    assert len(read_history(folder, DE_LU)[0]) == 96


def test_a_new_history_needs_a_token_outside_smards_zones_and_a_simulated_one_needs_nothing(platform, folder):
    settings = platform.settings(folder, tokens={})
    with pytest.raises(InputError, match="ENTSOE_API_KEY"):
        bring_up_to_date(replace(settings, zone=find_zone("FR")), *DAY)
    assert bring_up_to_date(replace(settings, zone=find_zone("SIMULATED")), *DAY) == Update()


def test_the_command_prints_a_summary_and_gives_the_exit_code_of_the_fault(platform, tmp_path, monkeypatch):
    for name, value in {**platform.environ, "EGF_STORE": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    day = ("fetch", "--from", "2022-02-01", "--to", "2022-02-01")
    assert "96 quarter hours, no gaps" in egf(*day).stdout
    assert "already covers" in egf(*day).stdout
    summary = json.loads(egf(*day, "--refresh", "--json").stdout)
    assert (summary["source"], summary["requests"], summary["changed"]) == ("entsoe", 5, False)
    for status, exit_code in ((503, 75), (401, 2)):
        platform.fault = lambda _, status=status: Reply(status)
        assert f"HTTP {status}" in egf(*day, "--refresh", exit_code=exit_code).stderr
    assert "Swap them" in egf("fetch", "--from", "today", "--to", "yesterday", exit_code=2).stderr
    assert "SMARD covers" in egf("fetch", "--zone", "FR", "--source", "smard", exit_code=2).stderr


def test_importing_the_pipeline_loads_no_client():
    code = "import sys, egf_batch.pipelines.fetch; print(*{'entsoe', 'pandas', 'requests'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize("how", ["fetch", "forecast"])
def test_a_truncated_month_is_fetched_again_whole_although_its_days_were_covered(platform, store, how):
    settings = platform.settings(store)
    bring_up_to_date(settings, date(2022, 1, 2), TOMORROW)
    before = load_history(settings, date(2022, 1, 2))
    key = next(key for key in store.list("history/") if "2022-01" in key)
    store.put(key, store.get(key).data[:999])
    if how == "fetch":
        fetch(settings, FIRST, FIRST)
    else:
        forecast(settings, None, Request(models=("pslp",)), publishing=False)
    assert load_history(settings, date(2022, 1, 2)).equals(before)
