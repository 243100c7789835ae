"""How the last runs turned out, and the state of the data and the models."""

from collections import defaultdict
from datetime import date

import polars as pl
from markupsafe import Markup

from egf_batch.grid.quantities import SERIES
from egf_batch.report.charts import Chart, Layer, day_axis, figures
from egf_batch.report.html import Section, facts, folded, paragraph, table, tiles
from egf_batch.report.outline import Outline
from egf_batch.report.styles import DRAWN, line_styles
from egf_batch.report.words import amount, counted, listed, name_of, number, period, when
from egf_batch.store.documents import Document

MIX_ERROR = "Mix error is the absolute error summed over all sources, as a share of generation."
_FINDINGS = {
    "gap": "missing",
    "ragged_edge": "later than the others",
    "impossible": "impossible value",
    "spike": "spike",
    "stuck": "stuck at one value",
    "drop": "sudden drop",
}


def track_record_section(run: Outline) -> Section:
    record = run.manifest.get("track_record")
    if record and record["days"]:
        parts = _track_record(run, record["days"], record["total"])
    else:
        why = "Only forecasts of this edition that were published before their day began count, once it is measured."
        parts = [paragraph(f"There is no track record yet. {why}", "plain")]
    return Section("Track record", "How the last forecasts turned out", parts)


def _track_record(run: Outline, days: list[Document], total: Document) -> list[Markup]:
    dates = [date.fromisoformat(day["date"]) for day in days]
    axis, styles = day_axis(run.zone, dates[0], dates[-1]), line_styles(["persistence"], "ensemble")
    columns = {"persistence": "persistence_mix_error_%", "ensemble": "mix_error_%"}
    errors = pl.DataFrame(
        [
            pl.Series("date", dates),
            *(pl.Series(name, [d[key] for d in days], pl.Float64) for name, key in columns.items()),
        ]
    )
    layers = [Layer("points", styles[name], axis.means(errors, name, "date")) for name in columns]
    naive = total["persistence_mix_error_%"]
    figures_of_total = [
        ("Mix error", amount(total["mix_error_%"], "%", 1), f"persistence: {amount(naive, '%', 1)}" if naive else ""),
        ("CO₂ error", amount(total["co2_mae_g_per_kwh"], "g/kWh"), "mean absolute"),
        ("Load error", amount(total["load_mae_mw"], "MW"), "mean absolute"),
        ("Inside the 80 % interval", amount(total["cover80_%"], "%"), "of the measurements"),
    ]
    rivals = [
        [name_of(name), number(pair["mae_mw"]), number(pair["operators_mae_mw"])]
        for name, pair in total["beside_operators"].items()
    ]
    return [
        paragraph(
            f"Day-ahead, as published: {counted(len(days), 'day')}, {period(dates[0], dates[-1])}. {MIX_ERROR} "
            "Persistence repeats the last measured day."
        ),
        tiles(figures_of_total),
        figures(Chart("Mix error by day", "%", axis, layers)),
        table(["Mean absolute error, MW", "Ensemble", "Operators"], rivals),
    ]


def state_section(run: Outline) -> Section:
    manifest = run.manifest
    until, versions = manifest["data_until"], defaultdict(list)
    for model, version in manifest["model_versions"].items():
        versions[version].append(model)
    factors = manifest["emission_factors"]
    entries = {
        "Status": "degraded, for the reasons at the top" if manifest["degraded"] else "ok: all that was due came in",
        "Measured until": _ends(run, {name: end for name, end in until.items() if name in SERIES}),
        "Drivers known until": _ends(run, {n: end for n, end in until.items() if n == "price" or n.startswith("tso_")}),
        "Models": ", ".join(run.models),
        "Without a forecast": ", ".join(manifest["failed_models"]),
        "Model version": "; ".join(f"{version} ({listed(names)})" for version, names in versions.items())
        or "none: no trained model took part",
        "Emission factors, g/kWh": ", ".join(
            f"{name_of(n).lower()} {number(g)}" for n, g in factors["g_per_kwh"].items()
        ),
        "Run": f"{manifest['run_id']}, made {when(manifest['created_at'], run.zone)}",
    }
    findings = [
        [name_of(each["series"]), _FINDINGS.get(each["kind"], str(each["kind"]))]
        + [when(each[end], run.zone) for end in ("start", "end")]
        for each in reversed(manifest["data_findings"])
    ]
    parts = [
        facts(entries),
        folded(
            f"{counted(len(findings), 'finding')} in the last weeks' data, which the models did not rely on",
            table(["Series", "Finding", "From", "To"], findings, words=[1, 2, 3]),
        ),
        folded("Each model's weight in the ensemble", _weights(manifest["ensemble_weights"])),
    ]
    return Section("Data and models", "The state of the data and the models", parts)


def _ends(run: Outline, until: dict[str, str]) -> str:
    """The end that most series share, then the exceptions."""
    by_end = defaultdict(list)
    for name, end in until.items():
        by_end[end].append(name_of(name).lower())
    ends = sorted(by_end, key=lambda end: (len(by_end[end]), end), reverse=True)
    named = len(ends) > 1 and len(until) <= 5
    return "; ".join(
        when(end, run.zone) + (f" ({', '.join(by_end[end])})" if place or named else "")
        for place, end in enumerate(ends)
    )


def _weights(weights: dict[str, dict[str, float]]) -> Markup:
    members = list(next(iter(weights.values()), {}))
    rows = (
        [name_of(name), *(amount(100 * weights[name][member], "%") for member in members)]
        for name in DRAWN
        if weights.get(name)
    )
    return table(["Series", *members], rows)
