"""Expected failures. Each message gives the cause and the remedy; the class gives the exit code."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Self


class EgfError(Exception):
    """A failure that is not a bug."""

    exit_code = 2
    result: Any = None  # what the call had achieved all the same, where it went on after the fault
    command_line_text: str | None = None  # the message as it was raised, once it has been reworded for Python

    def after(self, result: object) -> Self:
        self.result = result
        return self


class InputError(EgfError):
    """Wrong usage, settings or input: a retry cannot help."""


class TemporaryError(EgfError):
    """A passing fault, worth a retry."""

    exit_code = 75


class UnknownNameError(InputError):
    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        by_lower_case = {choice.lower(): choice for choice in known}
        close = get_close_matches(name.lower(), by_lower_case, n=1)
        hint = f" Did you mean {by_lower_case[close[0]]}?" if close else ""
        super().__init__(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(by_lower_case.values())}.")
