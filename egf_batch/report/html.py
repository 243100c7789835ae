"""The parts of a page. Every `str` is escaped, and only `Markup` passes as it is."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup, escape


@dataclass(frozen=True)
class Section:
    name: str  # in the page's menu
    title: str
    parts: Sequence[Markup]


def joined(parts: Iterable[str]) -> Markup:
    return Markup().join(parts)


def paragraph(text: str, kind: Literal["lead", "plain", "note"] = "note") -> Markup:
    return Markup('<p class="{}">{}</p>').format(kind, text) if text else Markup()


def notice(kind: Literal["alert", "warning", "info"], title: str, text: str, items: Sequence[str] = ()) -> Markup:
    bullets = Markup("<ul>{}</ul>").format(joined(Markup("<li>{}</li>").format(_with_code(item)) for item in items))
    return Markup('<div class="notice {}" role="note"><b>{}.</b> {}{}</div>').format(
        kind, title, _with_code(text), bullets if items else ""
    )


def tiles(entries: Iterable[tuple[str, str, str]]) -> Markup:
    """From a label, a figure and a line of context each."""
    tile = Markup("<div><dt>{}</dt><dd><b>{}</b><span>{}</span></dd></div>")
    return Markup('<dl class="tiles">{}</dl>').format(joined(tile.format(*entry) for entry in entries))


def facts(entries: Mapping[str, str | None]) -> Markup:
    rows = (Markup("<dt>{}</dt><dd>{}</dd>").format(name, text) for name, text in entries.items() if text)
    return Markup('<dl class="facts">{}</dl>').format(joined(rows))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], words: Iterable[int] = ()) -> Markup:
    """The first column names each row. The others hold numbers, except those in `words`."""
    sides = [Markup(' class="words"') if column in {0, *words} else Markup() for column in range(len(header))]
    titles = (re.sub(r" (?=(%|s|h)$)", "\N{NO-BREAK SPACE}", title) for title in header)
    head = joined(Markup('<th scope="col"{}>{}</th>').format(*cell) for cell in zip(sides, titles, strict=True))
    line = Markup('<tr><th scope="row">{}</th>') + joined(Markup("<td%s>{}</td>") % side for side in sides[1:])
    if not (body := joined(line.format(*row) + Markup("</tr>") for row in rows)):
        return Markup()
    return Markup(
        '<div class="table" tabindex="0"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>'
    ).format(head, body)


def with_bar(text: str, share: float, *, signed: bool = False) -> Markup:
    """A cell with a bar under its number. `share` is of the longest bar, and a signed one starts in the middle."""
    length = abs(share) * (50 if signed else 100)
    start = (50 - length if share < 0 else 50) if signed else 100 - length
    return Markup('<span class="bar{}">{}<i style="margin-left:{:.0f}%;width:{:.0f}%"></i></span>').format(
        " signed" * signed + " down" * (share < 0), text, start, length
    )


def _with_code(text: str) -> Markup:
    """Messages quote a command in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def folded(summary: str, *parts: Markup) -> Markup:
    content = joined(parts)
    return Markup("<details><summary>{}</summary>{}</details>").format(summary, content) if content else Markup()
