"""The table of sources. It loads none of them, so that the command line can list them quickly."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from egf_batch.grid.errors import InputError, UnknownNameError
from egf_batch.grid.zones import Zone


@dataclass(frozen=True)
class Source:
    """A publisher of load and generation, which defines the series in its own way."""

    name: str
    module: str  # in `sources`, with `feeds(zone, access) -> list[Feed]`
    publisher: str  # as messages name it
    credit: str  # as a report names it
    zones: tuple[str, ...] | None = None  # None: every real zone
    token: str | None = None  # the variable that holds the token, if it needs one
    token_help: str = ""
    lacks: tuple[str, ...] = ()  # series that it never has

    def covers(self, zone: Zone) -> bool:
        return self.zones is None or zone.name in self.zones


# A new history takes the first that covers its zone and has its token.
_TABLE = (
    Source(
        "entsoe",
        "entsoe.client",
        "ENTSO-E",
        "ENTSO-E Transparency Platform",
        token="ENTSOE_API_KEY",
        token_help="the token is free on request at transparency.entsoe.eu",
    ),
    Source(
        "smard",
        "smard.client",
        "SMARD",
        "Bundesnetzagentur | SMARD.de (CC BY 4.0)",
        zones=("DE", "DE-LU", "AT", "LU", "DE-AT-LU", "DE-50HZ", "DE-AMPRION", "DE-TENNET", "DE-TRANSNET"),
        lacks=("waste",),
    ),
)
SOURCES = {source.name: source for source in _TABLE}
FLOWS = SOURCES["entsoe"]  # the one with cross-border flows
SIMULATION = Source("simulated", "simulated", "the simulation", "simulated by egf-batch; nothing was measured", ())
PUBLISHERS = SOURCES | {SIMULATION.name: SIMULATION}  # all that a history can come from

# The services that can be given a token and an address: the sources, and the one for weather.
WEATHER = "weather"
TOKEN_VARIABLES = {source.name: source.token for source in _TABLE if source.token} | {WEATHER: "EGF_WEATHER_API_KEY"}
URL_VARIABLES = {name: f"EGF_{name.upper()}_URL" for name in (*SOURCES, WEATHER)}


@dataclass(frozen=True)
class Access:
    """How a job reaches the services."""

    now: Callable[[], datetime]
    tokens: Mapping[str, str] = field(repr=False)  # by service
    urls: Mapping[str, str] = field(repr=False)  # of mirrors, which may hold a password
    processes: int = 1  # of this job, here and on other machines; they share one limit of requests

    def opens(self, source: Source) -> bool:
        return not source.token or bool(self.tokens.get(source.name))


def default_source(zone: Zone, access: Access) -> Source:
    """For a history that has none yet."""
    able = [source for source in SOURCES.values() if source.covers(zone)]
    if source := next(filter(access.opens, able), None):
        return source
    publishers = " or ".join(source.publisher for source in able)
    raise InputError(f"Only {publishers} has data of {zone.name}, and it needs a token. {_set_token(able[0])}")


def named_source(name: str, zone: Zone, access: Access) -> Source:
    if not (source := SOURCES.get(name.lower())):
        raise UnknownNameError("source", name, SOURCES)
    if not source.covers(zone):
        zones = ", ".join(source.zones or ())
        raise InputError(f"{source.publisher} covers {zones}, but not {zone.name}. Use --source {covering(zone)}.")
    if not access.opens(source):
        raise InputError(f"{source.publisher} needs a token. {_set_token(source)}")
    return source


def covering(zone: Zone) -> str:
    """The name of a source to recommend for a zone."""
    return next(source.name for source in SOURCES.values() if source.covers(zone))


def token_rejection(name: str | None) -> str:
    """For a job that went on without the data. Where its own source needs no token, that of the flows was rejected."""
    source = SOURCES[name] if name in SOURCES and SOURCES[name].token else FLOWS
    return f"{source.publisher} did not accept the token, so no new data came in. Set {source.token} to a valid one."


def _set_token(source: Source) -> str:
    return f"Set {source.token}; {source.token_help}." if source.token_help else f"Set {source.token}."
