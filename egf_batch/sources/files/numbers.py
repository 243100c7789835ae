"""Numbers as people write them. One file has one decimal mark, and its cells have to show which."""

from collections.abc import Sequence

import polars as pl

from egf_batch.sources.base import FormatError
from egf_batch.sources.files.file import LINE, Sheet

_NO_VALUE = ["-", "\u2013", "\u2014", "n/e", "n/a", "na", "nan", "null", "none", "#n/a", "#nv", "<na>"]
_PATTERNS = {
    mark: rf"^[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)(e[-+]?[0-9]+)?$"
    for mark, group in (".,", ",.")
}


def numbers(sheet: Sheet, columns: Sequence[str], *, two_decimals: bool = False) -> pl.DataFrame:
    """These columns as Float64. With `two_decimals` the format never has three, so 1.002 can only be a thousand."""
    cells = sheet.rows.select(columns)
    for name, dtype in cells.schema.items():
        if not (dtype.is_numeric() or dtype in (pl.String, pl.Null)):
            raise FormatError(f"its column {sheet.name(name)!r} holds {dtype}. It must hold numbers.")
    texts = cells.select(
        pl.col(pl.String)
        .str.to_lowercase()
        .replace(_NO_VALUE, None)
        .str.replace_many([" ", "\u00a0", "\u202f", "'", "\u2019", "\u2212"], ["", "", "", "", "", "-"])
    )
    if texts.width:
        mark = _decimal_mark(sheet, texts, two_decimals)
        plain = pl.all().str.replace_all("," if mark == "." else ".", "", literal=True).str.replace(",", ".")
        cells = cells.with_columns(texts.select(plain))
    values = cells.cast(pl.Float64).fill_nan(None)
    for column in values:
        if column.is_infinite().any():
            raise FormatError(f"{_cell(sheet, column.is_infinite())} is not a finite number. Mend or empty that cell.")
    return values


def _cell(sheet: Sheet, flags: pl.Series) -> str:
    row = flags.arg_true()[0]
    return f"{str(sheet.rows[flags.name][row])[:40]!r} in line {sheet.rows[LINE][row]} ({sheet.name(flags.name)})"


def _first(flags: pl.DataFrame) -> pl.Series | None:
    return next((column for column in flags if column.any()), None)


def _decimal_mark(sheet: Sheet, texts: pl.DataFrame, two_decimals: bool) -> str:
    misfits = {mark: texts.select(~pl.all().str.contains(pattern)) for mark, pattern in _PATTERNS.items()}
    not_point, not_comma = _first(misfits["."]), _first(misfits[","])
    if not_point is not None and not_comma is not None:
        neither = _first(pl.DataFrame([a & b for a, b in zip(misfits["."], misfits[","], strict=True)]))
        if neither is not None:
            raise FormatError(f"{_cell(sheet, neither)} is not a number. Mend or empty that cell.")
        raise FormatError(
            f"it mixes decimal marks: {_cell(sheet, not_point)} and {_cell(sheet, not_comma)}. Save it with one."
        )
    if not_point is not None or not_comma is not None:
        return "," if not_comma is None else "."
    point, comma = (_first(texts.select(pl.all().str.contains(mark, literal=True))) for mark in ".,")
    if two_decimals and (point is None or comma is None):
        return "." if point is None else ","
    doubtful = comma if comma is not None else point if sheet.separator not in (",", None) else None
    if doubtful is not None:
        raise FormatError(
            f"{_cell(sheet, doubtful)} can be read as thousands or as decimals. "
            "Save it without thousands separators, with commas between the cells and a decimal point."
        )
    return "."
