"""Logs on stderr: plain text for a person, JSON lines for a collector."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from egf_batch.grid.errors import EgfError

zone_name: ContextVar[str | None] = ContextVar("zone_name", default=None)


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.as_json = False
        self.several_zones = False
        self.run_id: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(f"{self._json(record) if self.as_json else self._text(record)}\n")
            sys.stderr.flush()
        except Exception:
            self.handleError(record)

    def _json(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "run_id": run_id(),
            "zone": zone_name.get(),
            "message": record.getMessage(),
            **vars(record).get("fields", {}),
            "traceback": logging.Formatter().formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None}, ensure_ascii=False)

    def _text(self, record: logging.LogRecord) -> str:
        zone = f"{zone_name.get()}: " if self.several_zones and zone_name.get() else ""
        return f"{zone}{'Error: ' if record.levelno >= logging.ERROR else ''}{self.format(record)}"


_handler = _Handler()
log = logging.getLogger("egf_batch")


def start(log_format: str | None) -> None:
    """Take over the process's logging. Without a format, a terminal gets text and anything else JSON."""
    _handler.as_json = log_format == "json" if log_format else not sys.stderr.isatty()
    _handler.run_id, _handler.several_zones = None, False
    zone_name.set(None)
    logging.getLogger().addHandler(_handler)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def as_json() -> bool:
    return _handler.as_json


def name_zones(shared_run_id: str) -> None:
    """From here on, text also says which zone it is about."""
    _handler.several_zones, _handler.run_id = True, shared_run_id


def run_id() -> str:
    """The id of this command: on its every log line, and the name of the runs that it publishes."""
    from egf_batch.store.documents import unique_id

    _handler.run_id = _handler.run_id or unique_id(datetime.now(UTC))
    return _handler.run_id


def event(message: str, **fields: object) -> None:
    """For a collector only: a person reads the same in the summary."""
    if _handler.as_json:
        log.info("%s", message, extra={"fields": fields})


def failure(message: str, exit_code: int) -> None:
    log.error("%s", message, extra={"fields": {"exit_code": exit_code}})


def expected(error: EgfError) -> None:
    failure(error.command_line_text or str(error), error.exit_code)


def bug(error: BaseException) -> None:
    log.error("This is a bug in egf-batch: %r", error, extra={"fields": {"exit_code": 1}}, exc_info=error)
