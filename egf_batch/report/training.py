"""A model version's page: how its losses fell."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from egf_batch.grid.days import DAY
from egf_batch.registry.versions import Decision, Version
from egf_batch.report.charts import Axis, Chart, Layer, Mark, Values, as_values, figures
from egf_batch.report.html import Section, facts, paragraph, table
from egf_batch.report.page import Origin, page
from egf_batch.report.styles import FORECAST, OPERATORS, line_styles
from egf_batch.report.words import amount, dated, listed, name_of, number, period, when
from egf_batch.store.documents import Document

_FITTING = replace(FORECAST, label="On the days it is fitted to", width=2)
_STOPPING = replace(OPERATORS, label="On the days that say when to stop")
_ROUNDS_PER_LOSS = 10  # as the trees' trainer records them


def training_page(
    origin: Origin,
    version: Version,
    notes: Mapping[str, Document],
    seconds: Mapping[str, float],
    serves: Sequence[str],
    decision: Decision,
) -> str:
    """`notes` are each model's own, and `serves` names the models that the daily job takes from this version."""
    curves = {
        model: _networks(own.get("curves", [])) or _forests(own.get("forests", {})) for model, own in notes.items()
    }
    without = [model for model in version.models if not curves.get(model)]
    reason = (
        f" After training it was {'accepted' if decision['accepted'] else 'held back'}: {decision['reason']}."
        if "reason" in decision
        else ""
    )
    entries = {
        "Made": when(version.created_at, origin.zone),
        "Data": f"the days before {dated(version.until)}",
        "Held out": period(version.unseen_from, version.until - DAY),
        "Training time": ", ".join(f"{model} {amount(time_s, 's')}" for model, time_s in seconds.items()),
        "Weather": "as it turned out, so it is only for backtests" if version.perfect_weather else None,
        "Without a loss curve": ", ".join(without),
    }
    trial = (
        [model, number(score["error_%"], 2), number(score["in_service_error_%"], 2)]
        for model, score in decision.get("scores", {}).items()
    )
    sections = [
        *(Section(model, f"The loss of {model}", parts) for model, parts in curves.items()),
        Section(
            "Trial", "Day-ahead error on held-out days", [table(["Model", "This, %", "Then in service, %"], trial)]
        ),
    ]
    service = f"It serves {listed(serves)}." if serves else "It is not in service."
    top = [paragraph(service + reason, "lead"), facts(entries)]
    return page(origin, "model version", version.id, f"It holds {listed(version.models)}.", top, sections)


def _networks(curves: Sequence[Document]) -> list[Markup]:
    charts = []
    for place, curve in enumerate(curves, 1):
        fitting, stopping, kept = curve["fitting_loss"], curve["stopping_loss"], curve["kept_epoch"]
        layers = [Layer("line", _FITTING, as_values(fitting)), Layer("line", _STOPPING, as_values(stopping))]
        axis, marks = Axis("number", "Epoch", len(fitting), 1), [Mark(kept - 0.5, kept - 0.5, "kept")] * (kept > 0)
        note = f"kept after epoch {kept} of {len(fitting)}"
        charts.append(Chart(f"Network {place} of {len(curves)}", "loss", axis, layers, marks, note, from_zero=False))
    advice = (
        "The losses have no unit. The two are of other days and only fitting uses dropout, so compare their slopes, "
        "not their levels: a stopping loss that rises while the other falls is overfitting."
    )
    return [paragraph(advice), figures(*charts, size="small")] if charts else []


def _forests(curves: Mapping[str, list[float]]) -> list[Markup]:
    if not curves:
        return []
    axis = Axis("number", "Trees", max(map(len, curves.values())), 1, _ROUNDS_PER_LOSS)
    styles = line_styles(map(name_of, curves))

    def padded(losses: list[float]) -> Values:
        return np.pad(as_values(losses), (0, axis.count - len(losses)), constant_values=np.nan)

    layers = [Layer("line", styles[name_of(forest)], padded(losses)) for forest, losses in curves.items()]
    chart = Chart("", "Huber loss", axis, layers, from_zero=False)
    return [
        paragraph("One forest for each large series and one for the rest, on the days they are fitted to."),
        figures(chart),
    ]
