"""A run in some lines of text."""

from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING

import click

from egf_batch.cli.printing import print_table
from egf_batch.grid.editions import issue_moment

if TYPE_CHECKING:
    import polars as pl

    from egf_batch.pipelines.forecast import Issued
    from egf_batch.publishing.records import Pointer
    from egf_batch.settings import Settings

_BY_DAY = {"load": "load MW", "renewable_share": "renewable %", "co2_intensity": "CO2 g/kWh"}


def marks(run: "Pointer") -> str:
    """Of a manifest or a pointer."""
    return ", ".join([run["status"], *["in-sample"] * run["in_sample"], *["backfill"] * run["backfill"]])


def print_summary(settings: "Settings", issued: "Issued", days_asked: int | None = None) -> None:
    manifest, zone = issued.run.manifest, settings.zone
    first, issued_at = date.fromisoformat(manifest["date"]), datetime.fromisoformat(manifest["issued_at"])
    days = f"from {first} to {first + timedelta(manifest['days'] - 1)}" if manifest["days"] > 1 else f"on {first}"
    click.echo(f"{zone.name} {days}, issued {issued_at.astimezone(zone.tz):%Y-%m-%d %H:%M %Z}: {manifest['status']}")
    if zone.simulated:
        click.echo("This grid is simulated. None of these numbers describes a real one.")
    if manifest["in_sample"]:
        click.echo("In-sample: the model was trained on days after the time of issue, so this looks better than it is.")
    if manifest["backfill"]:
        click.echo("This is a backfill: it was made after its day began, from the history as it is now.")
    if days_asked and days_asked < manifest["days"]:
        click.echo(f"It covers {manifest['days']} days, as the run before it in this slot did.")
    edition = time.fromisoformat(manifest["issue"])
    if issued_at < issue_moment(first - timedelta(1), edition, zone):
        click.echo(f"It is not yet {edition:%H:%M} German time, so this run knows less than that edition will.")
    for reason in (*manifest["degraded"], *manifest["fetch_problems"]):
        click.echo(f"  - {reason}")
    model = "ensemble" if "ensemble" in manifest["models"] else manifest["models"][0]
    _print_figures(issued.run.forecast.filter(model=model), model, zone.timezone)
    for day in manifest.get("outlook", ()):
        for event, chance in day["probabilities"].items():
            if chance >= 0.5:
                click.echo(f"Warning for {day['date']}: {event.replace('_', ' ')}, {min(chance, 0.99):.0%} likely.")
    if "none of its own" in (origin := manifest["emission_factors"]["origin"]):
        click.echo(f"Emission factors: {origin}.")
    click.echo(issued.whereabouts(settings.store, "\n"))


def _print_figures(rows: "pl.DataFrame", model: str, timezone: str) -> None:
    """Each series over all the days, then each day's means."""
    import polars as pl

    value, series = pl.col("value"), pl.col("series")
    by_series = rows.filter(series != "marginal_rank").group_by("series", "unit", maintain_order=True)
    figures = by_series.agg(
        mean=value.mean(), least=value.min(), most=value.max(), band=(pl.col("q90") - pl.col("q10")).mean() / 2
    )
    click.echo()
    print_table([model, "unit", "mean", "min", "max", "80 % band ±"], figures.rows())
    click.echo()
    shown = [name for name in _BY_DAY if name in figures["series"]]
    day = pl.col("time").dt.convert_time_zone(timezone).dt.strftime("%a %Y-%m-%d")
    by_day = rows.group_by(day, maintain_order=True).agg(
        value.filter(series == name).mean().alias(name) for name in shown
    )
    if shown and len(by_day) > 1:
        print_table(["mean of", *(_BY_DAY[name] for name in shown)], by_day.rows())
        click.echo()
