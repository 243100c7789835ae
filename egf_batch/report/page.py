"""One file that holds all it needs, and that may ask the network for nothing."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from markupsafe import Markup

from egf_batch.grid.errors import InputError
from egf_batch.grid.zones import Zone
from egf_batch.report.html import Section, joined, notice
from egf_batch.sources.catalogue import FLOWS, PUBLISHERS, SOURCES

_ASSETS = Path(__file__).with_name("assets")
_OWN_SCRIPTS = ("axes.js", "draw.js", "page.js")
_BOKEH_SCRIPTS = ("bokeh.min.js", "bokeh-api.min.js")


@dataclass(frozen=True)
class Origin:
    """Whose data a page shows."""

    zone: Zone
    publisher: str | None
    release: str
    weather: bool = False
    flows: bool = False

    @property
    def credit(self) -> str:
        sources = [f"Data: {PUBLISHERS[self.publisher].credit if self.publisher in PUBLISHERS else 'imported files'}."]
        if self.flows and self.publisher in SOURCES and self.publisher != FLOWS.name:
            sources.append(f"Flows: {FLOWS.credit}.")
        if self.weather and not self.zone.simulated:
            sources.append("Weather: Open-Meteo.com (CC BY 4.0).")
        return " ".join(sources)


def page(
    origin: Origin,
    kind: str,
    title: str,
    subtitle: str,
    top: Sequence[Markup],
    sections: Sequence[Section],
    banners: Sequence[Markup] = (),
) -> str:
    """A section without content is left out. `banners` stand above the title."""
    zone = origin.zone
    if zone.simulated:
        banners = [notice("alert", "Simulated", "None of these numbers describes a real grid."), *banners]
    filled = {section.name.lower().replace(" ", "-"): section for section in sections if any(section.parts)}
    script, digest = _script()
    return str(
        Markup(_asset("page.html")).format(
            digest=digest,
            style=Markup(_asset("page.css")),
            script=Markup(script),
            zone=zone.name,
            kind=kind,
            title=title,
            subtitle=subtitle,
            banners=joined(banners),
            top=joined(top),
            menu=joined(Markup('<a href="#{}">{}</a>').format(key, each.name) for key, each in filled.items()),
            sections=joined(
                Markup('<section id="{}"><h2>{}</h2>{}</section>\n').format(key, each.title, joined(each.parts))
                for key, each in filled.items()
            ),
            credit=origin.credit,
            release=origin.release,
        )
    )


@cache
def _asset(name: str) -> str:
    return (_ASSETS / name).read_text("utf-8")


@cache
def _script() -> tuple[str, str]:
    """The only script that the page may run, and its hash. Bokeh is slow to import, so only its files are read."""
    spec = find_spec("bokeh")
    folder = Path(spec.origin).parent / "server" / "static" / "js" if spec and spec.origin else None
    if folder is None or not all((folder / name).is_file() for name in _BOKEH_SCRIPTS):
        raise InputError("A report needs the scripts of Bokeh, which are not installed. Run `pip install 'bokeh<4'`.")
    library = [(folder / name).read_text("utf-8") for name in _BOKEH_SCRIPTS]
    script = "\n;".join([*library, *map(_asset, _OWN_SCRIPTS)])
    return script, base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
