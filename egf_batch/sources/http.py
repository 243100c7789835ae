"""Asking a web service: time-outs, bounded retries, rate limits, a size limit, and no secret in any message."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import NamedTuple, TypeVar
from urllib.parse import quote_plus, unquote, urlsplit

import requests
import urllib3

from egf_batch.cpus import SharedChange
from egf_batch.sources.base import FormatError, RejectedError, SourceError, UnavailableError

T = TypeVar("T")


@dataclass(frozen=True)
class Limits:
    connect_s: float = 5
    silence_s: float = 30  # ENTSO-E can think this long about a month of generation
    retry_within_s: float = 50  # no new try begins later than this after the first
    download_s: float = 90
    pauses_s: tuple[float, ...] = (0.5, 1.5)  # between tries
    longest_wait_s: float = 30  # for a 429 that names its end
    ban_s: float = 600  # for one that does not
    in_flight: int = 8
    answer_bytes: int = 64 * 2**20


LIMITS = Limits()

# Bans outlast a fetch, so that a job that polls does not prolong them. By address.
_banned_until: dict[str, datetime] = {}
# When the last requests went out, so that all the zones of a job keep to one rate limit together.
_paces: dict[tuple[str, int | None], tuple[deque[float], threading.Lock]] = {}
_secrets: set[str] = set()
_log_filter = SharedChange()


class Answer(NamedTuple):
    status: int
    body: bytes


class RetryError(SourceError):
    """An answer that the next try may better, such as an error page or a cut-off document."""


class _NoAnswerError(RetryError):
    pass


def without_secrets(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def _hide_secrets(record: logging.LogRecord) -> bool:
    record.msg, record.args, record.exc_info = without_secrets(record.getMessage()), None, None
    return True


@contextmanager
def _filtering_logs() -> Iterator[None]:
    """urllib3 logs addresses and malformed headers."""
    loggers = [logging.getLogger(name) for name in ("urllib3.connectionpool", "urllib3.connection")]
    for logger in loggers:
        logger.addFilter(_hide_secrets)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(_hide_secrets)


class Service:
    """One web service, for any number of threads. `setting` is the variable that overrides its address."""

    def __init__(
        self,
        name: str,
        url: str,
        setting: str,
        now: Callable[[], datetime],
        *,
        secret: str | None = None,
        secret_header: str | None = None,
        per_minute: int | None = None,
    ) -> None:
        self.name = name
        self._url, self._setting, self._now = url, setting, now
        self._headers = {"User-Agent": "egf-batch", **({secret_header: secret} if secret and secret_header else {})}
        self._limits = LIMITS
        self._sent, self._turn = _paces.setdefault((url, per_minute), (deque(maxlen=per_minute or 0), threading.Lock()))
        self._slots = threading.Semaphore(self._limits.in_flight)
        self._sessions = threading.local()
        self._paused_until = 0.0
        self._rejected: RejectedError | None = None
        hidden = [secret]
        with suppress(ValueError):
            hidden.append(unquote(urlsplit(url).password or ""))
        _secrets.update(form for text in hidden if text for form in (text, quote_plus(text)))

    def get(self, read: Callable[[Answer], T], path: str = "", params: Mapping[str, object] | None = None) -> T:
        """What `read` makes of the answer. Raises only SourceError.

        `read` sees every answer but redirects, 429 and 5xx. It asks for another try with RetryError or FormatError.
        """
        self._wait_for_turn()
        deadline = time.monotonic() + self._limits.retry_within_s
        fault: SourceError = _NoAnswerError("does not answer")
        for attempt, pause_s in enumerate((0, *self._limits.pauses_s)):
            time.sleep(pause_s)
            if attempt:
                self._wait_for_turn()
            with self._slots, _log_filter.during(_filtering_logs):
                if time.monotonic() > deadline:
                    break
                try:
                    return read(self._request(path, params or {}))
                except FormatError as error:
                    fault = RetryError(f"sent an answer that cannot be read: {str(error).partition('. ')[0]}")
                except RetryError as error:
                    fault = error
                except RejectedError as error:
                    self._rejected = error
                    raise
        if isinstance(fault, _NoAnswerError):
            raise UnavailableError(f"{self.name} {fault}. Check the network and {self._setting}, or run again later.")
        raise SourceError(without_secrets(f"{self.name} {str(fault).rstrip('.')}. Run again later."))

    def _wait_for_turn(self) -> None:
        with self._turn:
            if self._sent and len(self._sent) == self._sent.maxlen:
                time.sleep(max(0, self._sent[0] + 60 - time.monotonic()))
            self._sent.append(time.monotonic())

    def _check_welcome(self) -> None:
        if self._rejected:
            raise RejectedError(str(self._rejected))
        until = _banned_until.get(self._url)
        if until and self._now() < until:
            raise UnavailableError(
                f"{self.name} has had too many requests (HTTP 429). Run again after {until:%H:%M} UTC: "
                "asking sooner prolongs the ban."
            )

    def _request(self, path: str, params: Mapping[str, object]) -> Answer:
        time.sleep(max(0, self._paused_until - time.monotonic()))
        self._check_welcome()
        if not hasattr(self._sessions, "session"):
            self._sessions.session = requests.Session()
        # Only class names are shown: the libraries' own texts quote addresses and headers.
        try:
            with self._sessions.session.get(
                f"{self._url.rstrip('/')}/{path}" if path else self._url,
                params=params,
                headers=self._headers,
                timeout=(self._limits.connect_s, self._limits.silence_s),
                allow_redirects=False,  # a redirect would carry the token to another host
                stream=True,
            ) as response:
                self._check_status(response)
                return Answer(response.status_code, self._body(response))
        except (requests.Timeout, urllib3.exceptions.TimeoutError):
            raise _NoAnswerError("does not answer") from None
        except urllib3.exceptions.HTTPError:
            raise RetryError("sent an answer that was cut off") from None
        except ValueError:
            raise UnavailableError(f"{self._setting} is not a web address. Mend it, or unset it.") from None
        except OSError as error:
            raise _NoAnswerError(f"cannot be reached ({type(error).__name__})") from None

    def _check_status(self, response: requests.Response) -> None:
        status = response.status_code
        if status == 429:
            wait_s = self._retry_after_s(response.headers.get("Retry-After", ""))
            if wait_s <= self._limits.longest_wait_s:
                self._paused_until = time.monotonic() + wait_s
                raise RetryError("has had too many requests (HTTP 429)")
            _banned_until[self._url] = self._now() + timedelta(seconds=wait_s)
            self._check_welcome()
        if status >= 500 or status == 408:
            raise RetryError(f"is out of service (HTTP {status})")
        if 300 <= status < 400:
            raise UnavailableError(f"{self.name} has moved (HTTP {status}). Set {self._setting} to its new address.")

    def _retry_after_s(self, header: str) -> float:
        try:
            wait_s = int(header) if header.isdigit() else (parsedate_to_datetime(header) - self._now()).total_seconds()
        except (TypeError, ValueError):
            return self._limits.ban_s
        return min(wait_s, 86_400)

    def _body(self, response: requests.Response) -> bytes:
        deadline = time.monotonic() + self._limits.download_s
        body = bytearray()
        # read1 returns whatever has arrived, so a server that only drips meets the deadline.
        while chunk := response.raw.read1(2**18, decode_content=True):
            body += chunk
            if len(body) > self._limits.answer_bytes:
                limit_mb = self._limits.answer_bytes // 2**20
                raise UnavailableError(f"{self.name} sent more than {limit_mb} MB at once. Check {self._setting}.")
            if time.monotonic() > deadline:
                raise _NoAnswerError("answers too slowly")
        return bytes(body)
