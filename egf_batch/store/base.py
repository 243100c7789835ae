"""What every store can do, and the safe ways to use it."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, TypeVar

from egf_batch.cpus import in_threads
from egf_batch.grid.errors import TemporaryError

T = TypeVar("T")
R = TypeVar("R")

PARALLEL_REQUESTS = 8
_MAX_ATTEMPTS = 60


class Blob(NamedTuple):
    data: bytes
    tag: str  # changes whenever the data does


class Store(Protocol):
    """Keys are paths with forward slashes. A reader sees a whole object or none."""

    def address(self, key: str = "") -> str:
        """Where a person finds this key."""

    def get(self, key: str) -> Blob | None: ...

    def put(self, key: str, data: bytes) -> None: ...

    def put_if(self, key: str, data: bytes, tag: str | None) -> bool:
        """Write only if the key still has this tag (None: does not exist).

        False does not prove that nothing was written: a retried request can lose to its own first try.
        """

    def list(self, prefix: str) -> list[str]:
        """The sorted keys below a prefix that is empty or ends in a slash."""

    def delete(self, key: str) -> None: ...


def attempts(what: str) -> Iterator[int]:
    """Tries at something that other writers may get in the way of; raises when they run out."""
    for attempt in range(_MAX_ATTEMPTS):
        yield attempt
        time.sleep(random.uniform(0, min(0.5, 0.01 * 2**attempt)))
    raise TemporaryError(f"Other jobs keep changing {what}. Run again when fewer are writing.")


def update(store: Store, key: str, change: Callable[[bytes | None], bytes | None]) -> None:
    """Replace an object by `change(old)` without losing another writer's change. None leaves it alone."""
    for _ in attempts(store.address(key)):
        old = store.get(key)
        new = change(old.data if old else None)
        if new is None or store.put_if(key, new, old.tag if old else None):
            return


def side_by_side(request: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map with several requests in flight."""
    return list(in_threads(request, items, PARALLEL_REQUESTS))
