"""The accuracy protocol, as the tables of docs/accuracy.md.

python -m benchmarks.accuracy DATA_FOLDER [PART ...]

Finished steps are kept in --work, so delete that folder after changing a model. The part `peers` needs that extra.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, time
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from benchmarks.protocol import LOCAL, Study, markdown, reference_scores
from egf_batch.evaluation.significance import diebold_mariano
from egf_batch.grid.calendar import day_type, holiday_share
from egf_batch.grid.days import DAY, days_from
from egf_batch.grid.quantities import GENERATION, SERIES
from egf_batch.grid.zones import find_zone

ZONE = find_zone("DE-LU")
MISS = (pl.col("value") - pl.col("actual")).abs()
GENERATING = pl.col("series").is_in(GENERATION)
HEADLINE = {"mix_error_%": "Mix error %", "load": "Load MW", "co2_mape_%": "CO2 %", "pinball_%": "Pinball %"}
COVER = {"cover80_min_%": "80 % band, least", "cover80_max_%": "most"}
MORNING = ("--issue-time", "11:00")
FEW = ("--models", "pslp,ensemble")


@dataclass(frozen=True)
class Bench:
    data: Path
    scorer: Path
    germany: Study

    def table(self, title: str, study: Study, *arguments: object, columns: dict[str, str] = HEADLINE | COVER) -> None:
        scores = reference_scores(self.scorer, study.table, *arguments)
        markdown(title, ["Model", *columns.values()], ([name, *map(row.get, columns)] for name, row in scores.items()))


def editions(bench: Bench) -> None:
    study = bench.germany
    bench.table("Evening", study, study.backtest("evening"))
    bench.table("Morning", study, study.backtest("morning", *MORNING))
    scores = reference_scores(bench.scorer, study.table, study.backtest("evening"))
    rows = ([series, *(row.get(series) for row in scores.values())] for series in SERIES if series in scores["pslp"])
    markdown("Evening, MAE in MW", ["Series", *scores], rows, digits=0)


def leads(bench: Bench) -> None:
    study = bench.germany
    week = study.backtest("week", "--days", 7, "--models", "persistence,pslp,ensemble")
    rows = []
    for lead in range(1, 8):
        scores = reference_scores(bench.scorer, study.table, week, "--lead", lead)
        ours, baseline = scores["ensemble"], min(scores[name]["mix_error_%"] for name in ("persistence", "pslp"))
        shown = map(ours.get, ("load", "solar", "wind_onshore", "lignite", "gas", *COVER))
        rows.append([lead, ours["mix_error_%"], baseline, 100 * (1 - ours["mix_error_%"] / baseline), *shown])
    header = ["Lead day", "Mix error %", "Better baseline", "% below it", "Load", "Solar", "Onshore", "Lignite", "Gas"]
    markdown("By lead", [*header, *COVER.values()], rows, digits=1)


def inputs(bench: Bench) -> None:
    study, wind_and_solar = bench.germany, "tso_solar,tso_wind_onshore,tso_wind_offshore"
    cases = {
        "no price": ("--without", "price"),
        "no load forecast": ("--without", "tso_load"),
        "no wind and solar forecast": ("--without", wind_and_solar),
        "no operator forecast": ("--without", f"tso_load,{wind_and_solar}"),
        "measurements 24 h late": ("--late", 24),
    }
    rows = []
    for label, options in cases.items():
        scores = reference_scores(bench.scorer, study.table, study.backtest(label.replace(" ", "-"), *FEW, *options))
        rows.append([label, *map(scores["ensemble"].get, HEADLINE | COVER), scores["pslp"]["mix_error_%"]])
    markdown("Without an input", ["Evening with", *(HEADLINE | COVER).values(), "PSLP's mix error"], rows)


def coverage(bench: Bench) -> None:
    study, rows = bench.germany, []
    actual, day = pl.col("actual"), pl.col("day")
    periods = {
        "year": pl.lit(True),
        **{f"quarter {quarter}": day.dt.quarter() == quarter for quarter in (1, 2, 3, 4)},
        "first week after training": day < study.first + 7 * DAY,
    }
    for edition, options in (("evening", ()), ("morning", MORNING)):
        running = study.measured(study.backtest(edition, *options)).filter(actual > 0.02 * actual.mean().over("series"))
        for label, period in periods.items():
            cover = (
                running.filter(period)
                .group_by("series")
                .agg(
                    (100 * actual.is_between(pl.col(low), pl.col(high)).mean()).alias(low)
                    for low, high in (("q25", "q75"), ("q10", "q90"), ("q05", "q95"))
                )
            )
            own = cover.filter(pl.col("series").is_in(SERIES)).drop("series")
            bands = (f"{band.mean():.0f} ({band.min():.0f} to {band.max():.0f})" for band in own)
            derived = (
                cover.filter(series=name)["q10"].item()
                for name in ("co2_intensity", "renewable_share", "residual_load")
            )
            rows.append([f"{edition}, {label}", *bands, *derived])
    header = ["Coverage in %", "50 % band", "80 % band", "90 % band", "CO2, 80 %", "Renewable share", "Residual load"]
    markdown("Coverage: mean over the series (least to most)", header, rows, digits=1)


def hard_days(bench: Bench) -> None:
    study = bench.germany
    history = (
        pl.read_parquet(study.table)
        .group_by(day=LOCAL.dt.date())
        .agg(pl.col("solar").max(), negative=(pl.col("price") < 0).sum(), rows=pl.len())
        .sort("day")
    )
    year = days_from(study.first, (study.last - study.first).days + 1)
    kinds = {
        "all days": year,
        "national holidays": [day for day in year if holiday_share(day, ZONE) == 1],
        "regional holidays": [day for day in year if 0.3 < holiday_share(day, ZONE) < 1],
        "bridge days": [
            day for day in year if not day_type(day, ZONE) and day_type(day - DAY, ZONE) and day_type(day + DAY, ZONE)
        ],
        "23 to 31 December": year[-9:],
        "clock changes": history.filter(pl.col("rows").is_in([92, 100]))["day"].to_list(),
        "negative prices for 4 h or more": history.filter(pl.col("negative") >= 16)["day"].to_list(),
        "solar above every earlier record": history.filter(pl.col("solar") > pl.col("solar").cum_max().shift(1))[
            "day"
        ].to_list(),
    }
    ours, pslp, tso = (study.measured(study.backtest("evening"), model) for model in ("ensemble", "pslp", "tso"))

    def errors(rows: pl.DataFrame, days: list[date], *series: str) -> list[float]:
        rows = rows.filter(pl.col("day").is_in(days))
        mix = rows.filter(GENERATING).select(100 * MISS.sum() / pl.col("actual").sum()).item()
        return [mix, *(rows.filter(series=name).select(MISS.mean()).item() for name in series)]

    rows = [
        [
            label,
            len(set(days) & set(year)),
            *errors(ours, days, "load", "solar"),
            errors(pslp, days)[0],
            *errors(tso, days, "load", "solar")[1:],
        ]
        for label, days in kinds.items()
    ]
    header = [
        "Evening",
        "Days",
        "Mix error %",
        "Load MW",
        "Solar MW",
        "PSLP's mix",
        "Operators' load",
        "Operators' solar",
    ]
    markdown("Hard days", header, rows, digits=1)


def breaks(bench: Bench) -> None:
    cases = {
        "the change of publisher, 2022-01-01": (date(2022, 1, 1), "gas"),
        "the nuclear exit, 2023-04-16": (date(2023, 4, 16), "nuclear"),
    }
    rows = []
    for label, (day, series) in cases.items():
        study = bench.germany.earlier(day.year)
        for model in ("ensemble", "pslp"):
            measured = study.measured(study.backtest("evening", *FEW), model)
            measured = measured.filter(pl.col("day").is_between(day, day + 6 * DAY))
            mix = measured.filter(GENERATING).select(100 * MISS.sum() / pl.col("actual").sum()).item()
            rows.append([f"{label}, {model}", mix, series, measured.filter(series=series).select(MISS.mean()).item()])
    markdown("The week after a break", ["", "Mix error %", "Series", "Its MAE in MW"], rows, digits=1)


def balance(bench: Bench) -> None:
    study, rows = bench.germany, []
    sign = pl.when(GENERATING).then(-1).otherwise(pl.col("series") == "load")
    for edition, options in (("evening", ()), ("morning", MORNING)):
        for model in ("ensemble", "pslp"):
            measured = study.measured(study.backtest(edition, *options), model)
            gaps = measured.group_by("time").agg((pl.col("value", "actual") * sign).sum())
            rows.append(
                [f"{edition}, {model}", *gaps.select(MISS.mean().alias("mae"), pl.corr("value", "actual")).row(0)]
            )
    markdown("Load less total generation", ["", "MAE in MW", "Correlation"], rows)


def other_tasks(bench: Bench) -> None:
    dacf = replace(
        bench.germany,
        name="dacf",
        table=bench.data / "de_entsoe.parquet",
        first=date(2021, 7, 1),
        last=date(2021, 12, 31),
    )
    bench.table(
        "DACF task", dacf, dacf.backtest("evening"), columns={"co2_dacf_mape_%": "CO2 %", "mix_error_%": "Mix error %"}
    )
    france = replace(bench.germany, name="france", table=bench.data / "fr.parquet", zone="FR", effort=0.5)
    # The scorer compares times that both tables have, which are the full hours.
    bench.table("France", france, france.backtest("evening", "--models", "persistence,pslp,sarima,lstm,trees,ensemble"))


def weather(bench: Bench) -> None:
    study = replace(
        bench.germany, name="perfect-weather", perfect_weather=bench.data / "de_reanalysis.parquet", effort=0.5
    )
    bench.table("Morning, perfect-weather bound", study, study.backtest("morning", *FEW, *MORNING))


def peers(bench: Bench) -> None:
    from benchmarks.peers import chronos_forecasts, lightgbm_forecasts

    study = bench.germany
    year = days_from(study.first, (study.last - study.first).days + 1)

    def peer(name: str, make: Callable[..., pl.DataFrame], days: list[date], clock: time) -> Path:
        if not (path := study.work / f"{name}.parquet").exists():
            make(pl.read_parquet(study.table), ZONE, days, clock).write_parquet(path)
        return path

    evening, morning = study.backtest("evening"), study.backtest("morning", *MORNING)
    contests = [
        ("evening", evening, "lightgbm", peer("lightgbm-evening", lightgbm_forecasts, year, time(18, 30)), 1),
        ("morning", morning, "lightgbm", peer("lightgbm-morning", lightgbm_forecasts, year, time(11)), 1),
    ]
    if find_spec("chronos"):
        contests.append(
            ("evening", evening, "chronos-2", peer("chronos-2-evening", chronos_forecasts, year[::6], time(18, 30)), 6)
        )
    rows = []
    for edition, ours, name, theirs, every in contests:
        scores = reference_scores(bench.scorer, study.table, ours, theirs, "--every", every)
        losses = [
            study.measured(path, model)
            .filter(pl.col("day").is_in(year[::every]))
            .group_by("day", maintain_order=True)
            .agg(mix=MISS.filter(GENERATING).sum(), load=MISS.filter(pl.col("series") == "load").sum())
            for path, model in ((ours, "ensemble"), (theirs, name))
        ]
        tests = [diebold_mariano(*(days[loss] for days in losses)) for loss in ("mix", "load")]
        label, shown = f"{edition}, {len(year[::every])} days", [*HEADLINE, "solar", "wind_onshore", "wind_offshore"]
        rows.append([f"{name}, {label}", *map(scores[name].get, shown), None, None])
        rows.append(
            [
                f"ensemble, {label}",
                *map(scores["ensemble"].get, shown),
                *(f"{t.statistic:.1f}, p = {t.p_value:.0e}" for t in tests),
            ]
        )
    markdown("Peers", ["", *HEADLINE.values(), "Solar", "Onshore", "Offshore", "Test of the mix", "Test of load"], rows)


PARTS = {
    part.__name__: part
    for part in (editions, leads, inputs, coverage, hard_days, breaks, balance, other_tasks, weather, peers)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with de.parquet and the other tables")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--scorer", type=Path, help="default: score.py beside the data folder")
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    germany = Study("germany", options.data / "de.parquet", options.work)
    for name in options.parts or PARTS:
        PARTS[name](Bench(options.data, options.scorer or options.data.parent / "score.py", germany))


if __name__ == "__main__":
    main()
