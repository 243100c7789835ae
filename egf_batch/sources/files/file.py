"""A file as a sheet of cells, whether it is CSV, a workbook, Parquet or JSON records."""

import csv
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import polars as pl

from egf_batch.grid.tables import Publisher
from egf_batch.sources.base import FormatError, check_size

MAX_FILE_BYTES = 2**30
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_COLUMNS = 500
_PIECE_BYTES = 2**22
_HEAD_ROWS = 40  # a header lies within these
_HEAD_CHARACTERS = 2**16
_NAME_CHARACTERS = 200  # keeps the patterns that read a header quick
_SEPARATORS = ",;\t|"
_POLARS_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)

LINE = "line"


@dataclass(frozen=True)
class Parsed:
    table: pl.DataFrame  # as in `Readings`
    publisher: Publisher | None
    guessed: bool = False  # the file could as well be another publisher's
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sheet:
    """The rows below a header. Their columns are named "0", "1", ... and `LINE`; an empty cell is null."""

    header: list[str]  # in lower case, with single spaces
    rows: pl.DataFrame
    title: str = ""  # whatever stands above the header
    separator: str | None = None

    def find(self, pattern: str) -> str | None:
        """The first column whose whole header matches."""
        return next((str(at) for at, name in enumerate(self.header) if re.fullmatch(pattern, name)), None)

    def name(self, column: str) -> str:
        return self.header[int(column)]

    def left_out(self, used: Collection[str], expected: str) -> tuple[str, ...]:
        """A note on the columns that were not used, but for those whose header is `expected`."""
        names = [n for at, n in enumerate(self.header) if str(at) not in used and not re.fullmatch(f"|{expected}", n)]
        return (f"Left out these columns: {', '.join(names)[:300]}.",) if names else ()


def tidy(text: str | None) -> str:
    return " ".join((text or "").lower().split())


@dataclass(frozen=True)
class InMemory:
    """A table that a program hands over, as the file that it would make. So it meets the same checks."""

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


Readable = Path | InMemory


class File:
    def __init__(self, path: Readable) -> None:
        self.name = path.name
        try:
            with path.open("rb") if isinstance(path, Path) else io.BytesIO(path.data) as file:
                too_large = isinstance(path, Path) and path.stat().st_size > MAX_FILE_BYTES
                # In pieces, since a pipe has no size, and one read of the limit would allocate all of it.
                pieces = islice(iter(partial(file.read, _PIECE_BYTES), b""), MAX_FILE_BYTES // _PIECE_BYTES + 1)
                self.data = b"" if too_large else b"".join(pieces)
        except OSError as error:
            raise FormatError(f"{error.strerror}. Check the path and its permissions.") from None
        if too_large or len(self.data) > MAX_FILE_BYTES:
            raise FormatError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB. Split it into shorter periods.")
        if not self.data.strip():
            raise FormatError("it is empty. Download it again.")
        if self.data.startswith((b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
            raise FormatError("it is packed with gzip, or an old .xls workbook. Unpack it, or save it as .xlsx.")

    @cached_property
    def start(self) -> str:
        """The first characters, without leading blanks."""
        return self._decoded(self.data[:_HEAD_CHARACTERS]).lstrip()

    def sheet(self, is_header: Callable[[list[str]], bool]) -> Sheet | None:
        """The table below the first row that `is_header` accepts."""
        for separator, head in self._heads:
            for at, cells in enumerate(head):
                header = [tidy(cell)[:_NAME_CHARACTERS] for cell in cells]
                if 2 <= len(header) <= MAX_COLUMNS and is_header(header):
                    title = "\n".join(" ".join(row) for row in head[:at])
                    rows = self._csv_rows(at, len(header), separator) if separator else self._cells[at:]
                    return Sheet(header, _filled(rows, at + 2, header), title, separator)
        return None

    def _decoded(self, data: bytes) -> str:
        # Readers compare only the ASCII letters of a header, so a Windows code page does no harm.
        return data.decode(json.detect_encoding(self.data), "replace").replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def _heads(self) -> list[tuple[str | None, Sequence[Sequence[str]]]]:
        """The first rows, for each way of splitting them."""
        if self.data.startswith((b"PAR1", b"PK\x03\x04")) or self.start.startswith("["):
            cells = self._cells
            texts = cells.head(_HEAD_ROWS if self.data.startswith(b"PK") else 0).fill_null("").rows()
            return [(None, [cells.columns, *texts])]
        lines = self._decoded(self.data[:_HEAD_CHARACTERS]).replace("\0", "").split("\n")[:_HEAD_ROWS]
        return [
            (separator, [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines])
            for separator in _SEPARATORS
        ]

    @cached_property
    def _cells(self) -> pl.DataFrame:
        if self.data.startswith(b"PK"):
            return _workbook(self.data)
        try:
            if self.data.startswith(b"PAR1"):
                table = pl.scan_parquet(io.BytesIO(self.data))
                check_size(table.select(pl.len()).collect().item() * len(table.collect_schema()))
                return table.collect()
            records = json.loads(self.data)
            if not all(isinstance(record, dict) for record in records):
                raise ValueError
            names = dict.fromkeys(name for record in records for name in record)
            check_size(len(names) * len(records))
            texts = {name: [None if (cell := r.get(name)) is None else str(cell) for r in records] for name in names}
            return pl.DataFrame(texts, dict.fromkeys(names, pl.String))
        except (*_POLARS_FAULTS, ValueError, RecursionError):
            raise FormatError("it is cut off, or neither Parquet nor a list of JSON records. Save it again.") from None

    def _csv_rows(self, header_at: int, width: int, separator: str) -> pl.DataFrame:
        *_, body = [*self._decoded(self.data).split("\n", header_at + 1), ""][: header_at + 2]
        check_size(body.count("\n") * width)
        body = re.sub(f'(?m)(^|[{separator}]) +"', r'\1"', body) if f'{separator} "' in body[:4096] else body
        last_line = body[body.rfind("\n") + 1 :]
        if re.match(r"\W*\d", last_line) and (last_line.count(separator) < width - 1 or last_line.count('"') % 2):
            raise FormatError("its last line is cut off. Download it again.")
        # One column more than the header has, to notice rows that are too long.
        names = separator.join(map(str, range(width + 1)))
        try:
            rows = pl.read_csv(
                f"{names}\n{body}".encode(), separator=separator, infer_schema=False, truncate_ragged_lines=True
            )
        except _POLARS_FAULTS:
            raise FormatError("its quotation marks do not pair up. Save it again as CSV.") from None
        too_long = rows[str(width)].str.strip_chars().fill_null("") != ""
        if too_long.any():
            raise FormatError(
                f"line {header_at + 2 + too_long.arg_true()[0]} has more cells than the header. If its numbers hold "
                f"{separator!r}, save it with another separator."
            )
        return rows.drop(str(width))


def _filled(rows: pl.DataFrame, first_line: int, header: list[str]) -> pl.DataFrame:
    """Without blanks around cells, empty rows, comments, and the repeated headers of joined files."""
    names = [str(at) for at in range(rows.width)]
    rows = rows.rename(dict(zip(rows.columns, names, strict=True)))
    rows = rows.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    wanted = pl.any_horizontal(pl.col(names).is_not_null())
    if rows.schema["0"] == pl.String:
        first = pl.col("0").str.strip_chars_start("\ufeff").str.to_lowercase()
        remark = pl.all_horizontal(pl.col(names[1:]).is_null()) & ~first.str.contains(r"^(\w+ )?\d")
        wanted &= ~(remark | first.str.starts_with("#") | (first == header[0])).fill_null(False)
    return rows.with_row_index(LINE, first_line).filter(wanted)


def _workbook(data: bytes) -> pl.DataFrame:
    """The cells of the largest worksheet, as text."""
    import fastexcel

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise FormatError("it is a zip archive. Unpack it, and import the files inside.")
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise FormatError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB. Save it as CSV.")
            check_size(sum(_areas(archive)))
        book = fastexcel.read_excel(data)
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names]
        cells = max(sheets, key=lambda sheet: sheet.height).to_polars()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, fastexcel.FastExcelError):
        raise FormatError("it is a damaged or locked workbook. Download it again, or save it as CSV.") from None
    if cells.is_empty():
        raise FormatError("it is an empty workbook. Download it again.")
    # The first row stands in as the column names, so that line numbers are those of a table with a header.
    return _with_first_row_as_names(cells[:, : MAX_COLUMNS + 1])


def _with_first_row_as_names(cells: pl.DataFrame) -> pl.DataFrame:
    # Trailing blanks keep like names apart, and `tidy` takes them off again.
    names = [(name or "") + " " * at for at, name in enumerate(cells.row(0))]
    return pl.DataFrame([column[1:].alias(name) for column, name in zip(cells, names, strict=True)])


def _areas(archive: zipfile.ZipFile) -> Iterator[int]:
    """The cells that each worksheet spans. One far-off cell would make the reader allocate them all."""
    for name in archive.namelist():
        if name.endswith(".xml"):
            places = re.findall(rb"""\br=["']([A-Za-z]{0,3})(\d{1,10})["']""", archive.read(name))
            widest = max((letters.upper() for letters, _ in places), key=lambda text: (len(text), text), default=b"")
            width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(widest)))
            yield width * max((int(row) for _, row in places), default=0)
