"""How each source and model is drawn. No two differ by colour alone; the colours themselves are in page.css."""

from collections.abc import Iterable
from dataclasses import dataclass

from egf_batch.grid.quantities import SERIES, WIND_AND_SOLAR
from egf_batch.report.words import name_of
from egf_batch.signals.derived import UNITS


@dataclass(frozen=True)
class Style:
    label: str
    colour: str  # the name of a CSS variable
    dash: tuple[int, ...] = ()
    width: float = 2
    hatch: str | None = None
    opacity: float = 1
    shown: bool = True  # until its entry in the legend is pressed


MEASURED = Style("Measured", "ink", width=1.25)
FORECAST = Style("Forecast", "accent", width=2.5)
LOAD = Style("Load", "ink", width=2.5)
OPERATORS = Style("Operators' forecast", "operators", dash=(6, 3))
BAND_OPACITY = {90: 0.12, 80: 0.16, 50: 0.24}

# The series in a page's order. A rank is no quantity to draw, so the marginal technology is told in words.
DRAWN = tuple(name for name in dict.fromkeys(("load", *WIND_AND_SOLAR, *SERIES, *UNITS)) if name != "marginal_rank")
# From the bottom: what runs steadily, what follows the price, and what follows the weather.
STACK = {
    "nuclear": "vertical_line",
    "biomass": "cross",
    "waste": "right_diagonal_line",
    "other_renewable": "dot",
    "hydro": "horizontal_line",
    "lignite": None,
    "hard_coal": "right_diagonal_line",
    "other_fossil": "diagonal_cross",
    "gas": "dot",
    "wind_offshore": "left_diagonal_line",
    "wind_onshore": None,
    "solar": None,
}
_DASHES = ((2, 3), (8, 3), (8, 3, 2, 3), (4, 4), (14, 4), (2, 2, 2, 6), (12, 3, 2, 3, 2, 3))
_COLOURS = 6  # shares no factor with the number of dashes, so a pair repeats only after 42 lines


def source_style(series: str) -> Style:
    return Style(name_of(series), series, hatch=STACK[series])


def line_styles(labels: Iterable[str], foremost: str | None = None, *, shown: bool = True) -> dict[str, Style]:
    """The foremost line is bold and solid, and each other has a dash of its own. In the order of drawing."""
    others = [label for label in labels if label not in (foremost, "tso")]
    styles = {
        label: Style(label, f"line-{place % _COLOURS}", _DASHES[place % len(_DASHES)], 1.5, shown=shown)
        for place, label in reversed([*enumerate(others)])
    }
    styles["tso"] = OPERATORS
    return styles | ({foremost: Style(foremost, "accent", width=2.5)} if foremost else {})
