"""Messages are written once, with a command's options. A Python caller reads them with the arguments' names."""

import functools
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from egf_batch.grid.errors import EgfError
from egf_batch.sources.catalogue import SOURCES

P = ParamSpec("P")
R = TypeVar("R")

_RENAMED = {"from": "first", "to": "last", "late": "late_hours", "no-publish": "publish"}
_FLAGS = {"check", "force", "offline", "perfect-weather", "refresh", "scheduled", "search", "switch-source", "undo"}
_VALUE = rf"\d[\w:-]*|[A-Z][A-Z0-9-]+\b|starter[\w-]*|(?:{'|'.join(SOURCES)})\b"
# A whole command in backticks can be run as it stands, so it is kept.
_OPTION = re.compile(rf"`[^`]*`|(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?![\w/]|\.\w)(?: ({_VALUE}))?")


def argument_name(option: str) -> str:
    """Of an option without its dashes."""
    return _RENAMED.get(option, option.replace("-", "_"))


def for_python(message: str) -> str:
    """With `days=` for `--days`, `every=5` for `--every 5` and `force=True` for `--force`."""

    def reworded(match: re.Match[str]) -> str:
        option, value = match.groups()
        if option is None:
            return match[0]
        if option in _FLAGS:
            return f"{argument_name(option)}=True{f' {value}' if value else ''}"
        return f"{argument_name(option)}={'' if value is None else value if value.isdigit() else repr(value)}"

    return _OPTION.sub(reworded, message)


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Reword the expected failures that leave a function."""

    @functools.wraps(function)
    def reworded(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            return function(*arguments, **options)
        except EgfError as error:
            if error.command_line_text is None:
                error.command_line_text, error.args = str(error), (for_python(str(error)),)
            raise

    return reworded
