"""Summaries on stdout."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

from egf_batch.grid.errors import EgfError

T = TypeVar("T")


def print_result(call: Callable[[], T], show: Callable[[T], None]) -> None:
    """A call that went on after a fault has a result too, which is shown before the fault."""
    try:
        result = call()
    except EgfError as error:
        if error.result is not None:
            show(error.result)
        raise
    show(result)


def print_json(summary: Any) -> None:
    click.echo(json.dumps(summary, indent=1, default=lambda moment: moment.isoformat()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
    """Text to the left and numbers to the right, with as many decimals as their size makes useful."""
    rows = list(rows)
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = ["<" if any(isinstance(row[column], str) for row in rows) else ">" for column in range(len(header))]
    for line in lines:
        click.echo(
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)).rstrip()
        )


def _cell(value: str | float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    return f"{value:,.{0 if isinstance(value, int) or abs(value) >= 100 else 1}f}"
