"""How good the derived signals are, as the tables of docs/signals.md.

python -m benchmarks.signals DATA_FOLDER [PART ...]

It shares --work with benchmarks.accuracy. The part `rivals` trains for 2021, 2022 and 2023 too.
"""

import argparse
from datetime import date, time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.protocol import LOCAL, Study, markdown
from egf_batch.evaluation.actuals import actuals
from egf_batch.features.inputs import Inputs
from egf_batch.forecasting.forecaster import Forecaster
from egf_batch.forecasting.issuing import timeline_for
from egf_batch.grid.arrays import Floats
from egf_batch.grid.days import DAY, days_from
from egf_batch.grid.quantities import GENERATION
from egf_batch.grid.tables import MEDIAN
from egf_batch.grid.thresholds import Thresholds
from egf_batch.grid.zones import find_zone
from egf_batch.history.view import Timeline
from egf_batch.registry.choice import load_models
from egf_batch.registry.versions import read_registry
from egf_batch.signals.derived import MixSignals
from egf_batch.signals.emissions import emission_factors
from egf_batch.signals.events import EVENTS, event_probabilities, margins
from egf_batch.signals.window import stretches
from egf_batch.store import open_store

ZONE = find_zone("DE-LU")
SIGNALS = MixSignals(emission_factors(ZONE, "smard"))
MORNING = ("--issue-time", "11:00")
# Umweltbundesamt, g CO2 per kWh consumed in Germany.
OFFICIAL = {2019: 408, 2020: 369, 2021: 410, 2022: 433, 2023: 379, 2024: 353}


def yearly_means(study: Study) -> None:
    def means(path: Path, publisher: str) -> dict[int, float]:
        measured = actuals(pl.read_parquet(path), ZONE, MixSignals(emission_factors(ZONE, publisher))).drop_nulls(
            "co2_intensity"
        )
        generated = pl.sum_horizontal(name for name in GENERATION if name in measured.columns)
        return dict(
            measured.group_by(LOCAL.dt.year()).agg((pl.col("co2_intensity") * generated).sum() / generated.sum()).rows()
        )

    smard, entsoe = means(study.table, "smard"), means(study.table.with_name("de_entsoe.parquet"), "entsoe")
    rows = (
        [year, f"{smard[year]:.1f}", entsoe.get(year) and f"{entsoe[year]:.1f}", official]
        for year, official in OFFICIAL.items()
    )
    markdown("Yearly mean in g/kWh", ["Year", "Without `waste`", "With `waste`", "Umweltbundesamt"], rows)


def windows(study: Study) -> None:
    rows = []
    for edition, options in (("evening", ()), ("morning", MORNING)):
        for model in ("ensemble", "pslp"):
            got = best = 0.0
            intensity = study.measured(study.backtest(edition, *options), model).filter(series="co2_intensity")
            for day in intensity.partition_by("day"):
                expected, real = (
                    stretches(day.select("time", value=name), 12)["value"] for name in ("value", "actual")
                )
                got, best = got + real.mean() - real[expected.arg_min()], best + real.mean() - real.min()
            rows.append([f"{edition}, {model}", got / intensity["day"].n_unique(), 100 * got / best])
    markdown("The cleanest three hours of a day", ["", "Saving in g/kWh", "% of perfect knowledge"], rows, digits=1)


def marginal(study: Study) -> None:
    rows, off = [], (pl.col("value") - pl.col("actual")).abs()
    for edition, options in (("evening", ()), ("morning", MORNING)):
        for model in ("ensemble", "persistence"):
            ranks = study.measured(study.backtest(edition, *options), model).filter(series="marginal_rank")
            rows.append([f"{edition}, {model}", *ranks.select(hit=100 * (off == 0).mean(), off=off.mean()).row(0)])
    markdown("Marginal technology", ["", "Right, % of quarter hours", "Mean distance in ranks"], rows)


def warnings(study: Study) -> None:
    _event_table("Rare days in 2024", study, [study])


def rivals(study: Study) -> None:
    _event_table("Rare days in 2021 to 2023", study, [study.earlier(year) for year in (2021, 2022, 2023)])


def _event_table(title: str, study: Study, years: list[Study]) -> None:
    from benchmarks.event_classifier import classify

    table = pl.read_parquet(study.table)
    events = _events(table)
    chances: dict[str, list[Floats]] = {"read off the ensemble": [], "LSTM classifier": [], "same as today": []}
    days: list[date] = []
    for year in years:
        period = days_from(year.first, (year.last - year.first).days + 1)
        days += period
        for collected, new in zip(
            chances.values(),
            (
                _read_off(year, table, period),
                classify(table, ZONE, events, period),
                [events[day - DAY] for day in period],
            ),
            strict=True,
        ):
            collected.extend(new)
    truth, rows = np.stack([events[day] for day in days]), []
    for column, event in enumerate(EVENTS):
        known = np.isfinite(truth[:, column])
        real = truth[known, column] > 0
        for method, values in chances.items():
            chance = np.nan_to_num(np.array(values)[known, column])
            warned = chance >= 0.5
            hits, false, missed, calm = (
                int(part.sum()) for part in (warned & real, warned & ~real, ~warned & real, ~warned & ~real)
            )
            shares = (hits / max(hits + false, 1), hits / (hits + missed), 2 * hits / (2 * hits + false + missed))
            rows.append(
                [
                    f"{event}, {method}",
                    hits + missed,
                    *shares,
                    f"{hits} / {false} / {missed} / {calm}",
                    f"{np.mean((chance - real) ** 2):.4f}",
                ]
            )
    markdown(title, ["", "Events", "Precision", "Recall", "F1", "Hit / false / missed / calm", "Brier"], rows)


def _events(table: pl.DataFrame) -> dict[date, Floats]:
    """By day: 1, 0 or NaN for each event, as a view sees it two days later."""
    days = days_from(table["time"][0].date(), (table["time"][-1] - table["time"][0]).days + 1)
    timeline, events = Timeline(table, ZONE, days[0], days[-1] + 2 * DAY), {}
    for day in days:
        inputs = Inputs(timeline.on(day + 2 * DAY, time(0)), 1)
        past = margins(
            np.concatenate([inputs.view.measured, SIGNALS.measured(inputs)])[:, -3], inputs.reported, Thresholds()
        )
        events[day] = (past > 0) + 0 * past
    return events


def _read_off(study: Study, table: pl.DataFrame, days: list[date]) -> Floats:
    store = open_store(str(study.store))
    version = read_registry(store, ZONE).versions[0]
    models = load_models(store, ZONE, ["ensemble"], dict.fromkeys(version.models, version), days[0] - DAY, 3)
    timeline = timeline_for(table, ZONE, days[0] - DAY, days[-1])
    forecaster = Forecaster(timeline, models, 1, SIGNALS)
    issued = (forecaster.issue([timeline.on(day - DAY, time(18, 30))], ["ensemble"])[0] for day in days)
    medians = ((f.quantiles["ensemble"][..., MEDIAN], f.hindcasts, f.inputs.reported) for f in issued)
    return np.stack([event_probabilities(*each, Thresholds())[:, 0] for each in medians])


PARTS = {part.__name__: part for part in (yearly_means, windows, marginal, rivals, warnings)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with de.parquet and de_entsoe.parquet")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.parts or PARTS:
        PARTS[name](Study("germany", options.data / "de.parquet", options.work))


if __name__ == "__main__":
    main()
