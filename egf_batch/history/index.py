"""The index of a zone's history: which file holds each month, and what is known about all of them."""

from dataclasses import dataclass, field
from datetime import date, datetime

from egf_batch.grid.tables import Publisher
from egf_batch.grid.zones import Zone
from egf_batch.history.coverage import Coverage
from egf_batch.history.sums import Spans
from egf_batch.sources.catalogue import PUBLISHERS
from egf_batch.store.documents import DamagedError, Document, from_json, to_json

COPY = "index.copy.json"


@dataclass(frozen=True)
class LastImport:
    files: tuple[str, ...]
    at: datetime
    months: tuple[str, ...]  # that it changed
    # The history as it would be had the import never happened, which every later write keeps up.
    # It names files for those months only; the others are the same either way.
    without: "Index"


@dataclass(frozen=True)
class Index:
    publisher: Publisher | None = None
    months: dict[str, str] = field(default_factory=dict)  # "2024-06": its file's name
    spans: Spans = field(default_factory=dict)
    tag: str | None = field(default=None, compare=False)
    covered: Coverage = field(default_factory=dict)
    shelf: Publisher | None = None
    last_import: LastImport | None = None
    undone_at: datetime | None = None  # when an import was last taken back
    rebuilt: bool = False  # from the month files, and not stored yet

    @property
    def files(self) -> set[str]:
        return {*self.months.values(), *(self.last_import.without.files if self.last_import else ())}

    def to_json(self) -> bytes:
        return to_json(_document(self))


def history_key(zone: Zone, name: str) -> str:
    return f"history/zone={zone.name}/{name}"


def index_key(zone: Zone, shelf: Publisher | None = None) -> str:
    return history_key(zone, f"shelved-{shelf}.json" if shelf else "index.json")


def parse_index(data: bytes, address: str) -> Index | None:
    """None if it is damaged. One of a newer release raises."""
    try:
        return _index(from_json(data, address))
    except (DamagedError, AttributeError, KeyError, TypeError, ValueError):
        return None


def _document(index: Index) -> Document:
    document = {name: getattr(index, name) for name in ("publisher", "months", "spans", "covered")}
    if last := index.last_import:
        document["last_import"] = vars(last) | {"without": _document(last.without)}
    return document | ({"undone_at": index.undone_at} if index.undone_at else {})


def _index(document: Document) -> Index:
    spans = {
        name: (datetime.fromisoformat(first), datetime.fromisoformat(last))
        for name, (first, last) in document["spans"].items()
    }
    covered = {
        name: [(date.fromisoformat(first), date.fromisoformat(last)) for first, last in periods]
        for name, periods in document.get("covered", {}).items()
    }
    publisher, months, last = document["publisher"], dict(document["months"]), document.get("last_import")
    if publisher not in (None, *PUBLISHERS) or not all(name.endswith(".parquet") for name in months.values()):
        raise ValueError("not an index")
    if last:
        at = datetime.fromisoformat(last["at"])
        last = LastImport(tuple(last["files"]), at, tuple(last["months"]), _index(last["without"]))
    undone_at = datetime.fromisoformat(document["undone_at"]) if "undone_at" in document else None
    return Index(publisher, months, spans, covered=covered, last_import=last, undone_at=undone_at)
