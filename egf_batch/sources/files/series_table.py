"""A user's table of one number per generation series, such as emission factors or costs."""

import math
import re
from pathlib import Path

from egf_batch.grid.errors import UnknownNameError
from egf_batch.grid.quantities import GENERATION
from egf_batch.sources.base import FormatError, naming
from egf_batch.sources.files.file import LINE, File, tidy
from egf_batch.sources.files.numbers import numbers


def read_series_table(path: Path, column: str) -> dict[str, float]:
    """The numbers under `column`, by the names under `series`."""
    with naming(path):
        sheet = File(path).sheet(lambda header: {"series", column} <= set(header))
        if not sheet or sheet.rows.is_empty():
            raise FormatError(f"it needs the columns `series` and `{column}`, and at least one row.")
        names = sheet.rows[str(sheet.header.index("series"))]
        values = numbers(sheet, [str(sheet.header.index(column))]).to_series()
        table: dict[str, float] = {}
        for line, text, value in zip(sheet.rows[LINE], names, values, strict=True):
            name = re.sub("[ -]", "_", tidy(text))
            if name not in GENERATION:
                raise FormatError(f"line {line}: {UnknownNameError('series', name, GENERATION)}")
            if name in table or value is None or not math.isfinite(value):
                raise FormatError(f"line {line}: {name} needs exactly one number. Mend it.")
            table[name] = value
    return table
