"""A backtest's page."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date

import numpy as np
import polars as pl
from markupsafe import Markup

from egf_batch.evaluation.leaderboard import REFERENCE
from egf_batch.evaluation.metrics import BANDS, mix_errors
from egf_batch.grid.quantities import SERIES
from egf_batch.grid.tables import LEVEL_COLUMNS, LEVELS
from egf_batch.report.charts import Chart, Layer, as_values, figures, name_axis
from egf_batch.report.health import MIX_ERROR
from egf_batch.report.html import Section, facts, folded, notice, paragraph, table, with_bar
from egf_batch.report.outcomes import against_actual, residuals, worst_days
from egf_batch.report.outline import foremost
from egf_batch.report.page import Origin, page
from egf_batch.report.styles import DRAWN, Style, line_styles
from egf_batch.report.words import amount, counted, dated, digits_for, name_of, number, period
from egf_batch.signals.derived import UNITS

_SCORES = {"mae": "MAE", "rmse": "RMSE", "pinball": "Pinball"}
_SHARES = {"mape_%": "MAPE, %", "skill_%": "Skill, %", **{f"cover{band}_%": f"Inside {band} %" for band in BANDS}}


def backtest_page(
    origin: Origin,
    days: Sequence[date],
    measured: pl.LazyFrame,
    scores: pl.DataFrame,
    leaderboard: pl.DataFrame,
    setting: Mapping[str, str | None],
    left_out: Mapping[date, str],
    perfect_weather: bool = False,
) -> str:
    """`measured`, `scores` and `leaderboard` are the backtest's own tables, and `setting` says how it was run."""
    zone, names = origin.zone, pl.col("model", "series").cast(pl.String)
    clock = pl.col("time").dt.convert_time_zone(zone.timezone)
    rows = measured.filter(lead_days=1).with_columns(date=clock.dt.date(), hour=clock.dt.hour()).collect()
    scores, board = scores.with_columns(names).filter(lead_days=1), leaderboard.filter(lead_days=1)
    models = list(dict.fromkeys([*board["model"], *scores["model"]]))
    skipped = ([dated(day), why] for day, why in left_out.items())
    about = [
        facts(setting),
        folded(
            f"{counted(len(left_out), 'day')} with a refusal or a failed model", table(["Day", "Why"], skipped, [1])
        ),
    ]
    sections = []
    if models:
        model = foremost(models)
        styles = line_styles(models, model)
        own = rows.filter(model=model)
        sections = [
            Section("Leaderboard", "Leaderboard", _leaderboard(board)),
            Section("Errors", "When the errors come", _errors(rows, leaderboard, styles)),
            Section("Calibration", "Whether the intervals hold", _calibration(rows, styles)),
            worst_days(zone, own, model),
            against_actual(zone, own, model),
            residuals(zone, rows, model),
            Section("Scores", "Day-ahead scores by series", _scores(scores)),
        ]
    bound = (
        "A model learned from the weather as it turned out. No real forecast reaches the scores of those that use it."
    )
    revised = (
        "" if zone.simulated else " Inputs and scores rest on revised values, so live errors will be somewhat larger."
    )
    return page(
        origin,
        "backtest",
        period(days[0], days[-1]),
        f"Forecasts of {counted(len(days), 'day')}, each issued as the daily job would have.{revised}",
        [paragraph(_verdict(board, bool(models)), "lead")],
        [*sections, Section("Setting", "How it was run", about)],
        [notice("alert", "Perfect-weather bound", bound)] if perfect_weather else [],
    )


def _verdict(board: pl.DataFrame, scored: bool) -> str:
    if not scored:
        return "There is nothing to score: these days have no measurements, or no forecast from these models."
    if board.is_empty():
        return "None of these models forecasts the whole mix, so there is no ranking."
    best, *others = board.to_dicts()
    text = Markup("<b>{}</b> {} a day-ahead mix error of <b>{}</b>").format(
        best["model"], "leads with" if others else "has", amount(best["mix_error_%"], "%", 1)
    )
    if (skill := best["skill_%"]) and best["model"] != REFERENCE:
        text += f", {amount(abs(skill), '%')} {'less' if skill > 0 else 'more'} than PSLP"
    if others and (p_value := others[0]["p_vs_best"]) is not None:
        text += f". Its lead over {others[0]['model']} {'is more than luck' if p_value < 0.05 else 'may be luck'}"
    return text + "."


def _leaderboard(board: pl.DataFrame) -> list[Markup]:
    if board.is_empty():
        return []
    worst = max(error or 0 for error in board["mix_error_%"]) or 1

    def p_value(value: float | None) -> str:
        return "<0.001" if value is not None and value < 0.001 else number(value, 3)

    def tenths(value: float | None) -> str:
        return number(value, 1)

    columns: dict[str, tuple[str, Callable[[float | None], str]]] = {
        "mix_error_%": ("Mix error, %", lambda error: with_bar(number(error, 2), (error or 0) / worst)),
        "skill_%": ("Skill, %", tenths),
        "pinball_%": ("Pinball, %", lambda loss: number(loss, 2)),
        "cover80_%": ("Inside 80 %", tenths),
        "p_vs_pslp": ("p against PSLP", p_value),
        "p_vs_best": ("p against best", p_value),
        "training_s": ("Training, s", number),
        "forecast_ms": ("Forecast, ms", tenths),
    }
    rows = (
        [row["model"], *(shown(row[name]) for name, (_, shown) in columns.items()), row["inputs"]]
        for row in board.to_dicts()
    )
    return [
        table(["Model", *(title for title, _ in columns.values()), "Inputs"], rows, words=[len(columns) + 1]),
        paragraph(
            f"Day-ahead, on the {counted(board['days'][0], 'day')} that every model has. {MIX_ERROR} Skill is the part "
            "of PSLP's error that is saved. p is the Diebold-Mariano test's, on daily errors."
        ),
    ]


def _errors(rows: pl.DataFrame, leaderboard: pl.DataFrame, styles: Mapping[str, Style]) -> list[Markup]:
    def by(key: pl.Expr) -> pl.DataFrame:
        sums = rows.group_by("model", "series", key=key).agg(
            mae=(pl.col("value") - pl.col("actual")).abs().mean(), mean=pl.col("actual").mean(), count=pl.len()
        )
        return mix_errors(sums, ["model", "key"])

    def chart(title: str, across: str, errors: pl.DataFrame, label: str) -> Chart:
        keys = errors["key"].unique().sort().to_list()
        known = {(model, key): error for model, key, error in errors.select("model", "key", "mix_error_%").rows()}
        layers = [
            Layer("points", style, as_values(known.get((model, key)) for key in keys))
            for model, style in styles.items()
        ]
        return Chart(title, "%", name_axis(across, map(label.format, keys)), layers)

    by_lead = leaderboard.rename({"lead_days": "key"})
    charts = [
        chart("Mix error by hour", "Hour of the local day", by(pl.col("hour")), "{:02}"),
        chart("Mix error by month", "Month", by(pl.col("date").dt.month_start()), "{:%b %Y}"),
    ]
    if by_lead["key"].n_unique() > 1:
        return [figures(*charts, chart("Mix error by lead", "Days ahead", by_lead, "{}"), size="small")]
    drawn = figures(*charts, size="small")
    return [drawn, paragraph("For the error by lead, add --days 7.")] if drawn else []


def _calibration(rows: pl.DataFrame, styles: Mapping[str, Style]) -> list[Markup]:
    running = rows.filter("running", pl.col("series").is_in(SERIES))
    # An outcome that equals the quantile counts half.
    below = running.group_by("model").agg((pl.col(LEVEL_COLUMNS) - pl.col("actual")).sign().mean() * 50 + 50)
    shares = {model: as_values(values) for model, *values in below.drop_nulls().rows()}
    nominal = 100 * np.array(LEVELS)
    layers = [Layer("points", style, shares[model] - nominal) for model, style in styles.items() if model in shares]
    labels = [amount(level, "%") for level in nominal]
    if not layers:
        return []
    return [
        paragraph(
            "How often the outcome lay below each quantile, less how often it should have. Zero is right; a line that "
            "falls from left to right means intervals that are too narrow. Load and all sources, while they run."
        ),
        figures(Chart("", "percentage points", name_axis("Quantile", labels), layers)),
        folded(
            "The share of outcomes below each quantile",
            table(["Model", *labels], ([m, *(amount(v, "%", 1) for v in shares[m])] for m in styles if m in shares)),
        ),
    ]


def _scores(scores: pl.DataFrame) -> list[Markup]:
    parts = [paragraph("MAPE is given where a series stays well above zero. Skill is against PSLP's MAE.")]
    for name in DRAWN:
        if (ranked := scores.filter(series=name).sort("mae").to_dicts()) and ranked[0]["mean"]:
            unit, digits = UNITS.get(name, "MW"), digits_for(ranked[-1]["rmse"])
            rows = (
                [row["model"], *(number(row[s], digits) for s in _SCORES), *(number(row[s], 1) for s in _SHARES)]
                for row in ranked
            )
            header = ["Model", *(f"{title}, {unit}" for title in _SCORES.values()), *_SHARES.values()]
            best = f"{ranked[0]['model']} is best, with an MAE of {amount(ranked[0]['mae'], unit, digits)}"
            parts.append(folded(f"{name_of(name)}: {best}", table(header, rows)))
    return parts
