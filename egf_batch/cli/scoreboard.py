"""A backtest as a person reads it. The ranking comes last, where a terminal leaves it in sight."""

from collections import defaultdict
from typing import TYPE_CHECKING

import click

from egf_batch.cli.printing import print_table

if TYPE_CHECKING:
    import polars as pl

    from egf_batch.evaluation.conditions import Conditions
    from egf_batch.forecasting.issuing import Request
    from egf_batch.grid.zones import Zone
    from egf_batch.pipelines.backtest import Backtest

_SCORES = {"mae": "MAE", "rmse": "RMSE", "mape_%": "MAPE %", "skill_%": "skill %", "pinball": "pinball"}
_SCORES |= {f"cover{band}_%": f"cover {band} %" for band in (50, 80, 90)}
_RANKING = {
    "model": "model",
    "inputs": "inputs",
    "mix_error_%": "mix error %",
    "skill_%": "skill %",
    "pinball_%": "pinball %",
    "cover80_%": "cover 80 %",
    "p_vs_pslp": "p vs pslp",
    "p_vs_best": "p vs best",
    "training_s": "train s",
    "forecast_ms": "forecast ms",
}
_LISTED_DAYS = 10


def print_backtest(result: "Backtest", zone: "Zone", request: "Request", conditions: "Conditions") -> None:
    click.echo("\n".join(_setting(result, zone, request, conditions)))
    if result.scores.is_empty():
        click.echo("\nNothing to score: these days have no measurements, or no forecast from these models.")
    else:
        _print_series(result.scores)
    board = result.leaderboard
    if request.days > 1 and len(board):
        _print_by_lead("Mix error in % by days ahead", board, ["model"], "mix_error_%")
    if len(board := board.filter(lead_days=1)):
        click.echo(f"\nLeaderboard: all generation, day-ahead, on the {board['days'][0]} days that every model has")
        print_table(*ranking(board))
        click.echo("Skill is the part of PSLP's error that is saved. p is the Diebold-Mariano test's, on daily errors.")
    click.echo("\n" + "\n".join(caveats(result, zone, conditions)))
    for day, why in list(result.left_out.items())[:_LISTED_DAYS]:
        click.echo(f"{day}: {why}", err=True)
    if len(result.left_out) > _LISTED_DAYS:
        click.echo(f"And {len(result.left_out) - _LISTED_DAYS} more such days; --json lists them all.", err=True)


def ranking(board: "pl.DataFrame") -> tuple[list[str], list[list[str | float | None]]]:
    """The header and the rows of a leaderboard."""

    def shown(column: str, value: str | float | None) -> str | float | None:
        if not column.startswith("p_"):
            return value
        text = "-" if not isinstance(value, float) else "<0.001" if value < 0.001 else f"{value:.3f}"
        return text.rjust(len(_RANKING[column]))

    return list(_RANKING.values()), [[shown(name, row[name]) for name in _RANKING] for row in board.to_dicts()]


def caveats(result: "Backtest", zone: "Zone", conditions: "Conditions") -> list[str]:
    """What belongs with these figures wherever they are quoted."""
    if zone.simulated:
        notes = ["This grid is simulated. None of these scores describes a real one."]
    else:
        notes = ["Inputs and scores rest on revised values, so live errors will be somewhat larger."]
    if bounded := [name for name, version in result.versions.items() if version.perfect_weather]:
        notes.append(
            f"{', '.join(bounded)} learned from the weather as it turned out. So all models were given that weather, "
            "and the scores of those that use it are a perfect-weather bound, which no real forecast reaches."
        )
    if thinned := list(filter(conditions.thins, result.versions)):
        notes.append(f"The intervals of {', '.join(thinned)} were calibrated on the days of --every alone.")
    return notes


def _setting(result: "Backtest", zone: "Zone", request: "Request", conditions: "Conditions") -> list[str]:
    days, share = result.days, result.share
    spacing = f", one in {conditions.every}" if conditions.every > 1 else ""
    lines = [
        f"Backtest of {zone.name}{' (simulated)' * zone.simulated}: {len(days)} day{'s' * (len(days) > 1)} from "
        f"{days[0]} to {days[-1]}{spacing}, issued at {request.issue_time:%H:%M} German time on the day before."
    ]
    if conditions.without:
        lines.append(f"Hidden drivers: {', '.join(conditions.without)}.")
    if conditions.late_hours:
        lines.append(f"Measurements arrive {conditions.late_hours} hours late.")
    by_version = defaultdict(list)
    for name, version in result.versions.items():
        by_version[version].append(name)
    for version, names in by_version.items():
        if result.refits:
            origin = f"trained afresh every {conditions.refit_every} days ({len(result.refits)} in all), last"
        else:
            origin = f"version {version.id}, trained"
        bound = " (perfect-weather bound)" * version.perfect_weather
        lines.append(f"{', '.join(names)}: {origin} on the days before {version.until}{bound}.")
    events = "none" if share.event_ratio is None else f"{100 * share.event_ratio:.1f} %"
    return [*lines, f"Share of the history: test-set ratio {100 * share.test_set_ratio:.1f} %, event ratio {events}."]


def _print_series(scores: "pl.DataFrame") -> None:
    from egf_batch.signals.derived import UNITS

    ordered = scores.sort("series", "lead_days", "mae")
    click.echo("\nDay-ahead scores. MAPE is given where a series stays well above zero.")
    print_table(
        ["series", "unit", "model", *_SCORES.values()],
        (
            [row["series"], UNITS.get(row["series"], "MW"), row["model"], *(row[name] for name in _SCORES)]
            for row in ordered.filter(lead_days=1).to_dicts()
        ),
    )
    if scores["lead_days"].n_unique() > 1:
        _print_by_lead("MAE by days ahead", ordered, ["series", "model"], "mae")


def _print_by_lead(title: str, table: "pl.DataFrame", keys: list[str], value: str) -> None:
    wide = table.pivot("lead_days", index=keys, values=value)
    click.echo(f"\n{title}")
    print_table(wide.columns, wide.rows())
