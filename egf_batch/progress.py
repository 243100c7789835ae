"""Progress bars: on a terminal's stderr, and never in a log."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, disable=None, leave=False, delay=0.5)
