"""Direct CO2 per kWh generated, by source.

Germany's factors are those of Unnewehr et al. (2022), doi:10.1016/j.cles.2022.100018. SMARD counts waste as other
fossil, so its factor is the mean of the two, weighted by what each generated in 2021. `other_fossil` holds plants
of unknown kind, so its factor goes by country; docs/signals.md gives the origin of each.
"""

from dataclasses import dataclass
from pathlib import Path

from egf_batch.grid.errors import InputError
from egf_batch.grid.tables import Publisher
from egf_batch.grid.zones import Zone, country_facts


@dataclass(frozen=True)
class Factors:
    g_per_kwh: dict[str, float]  # a series that is not named emits nothing
    origin: str  # whose they are, for a person to read


def emission_factors(zone: Zone, publisher: Publisher | None, own_table: Path | None = None) -> Factors:
    """A table of the user's own replaces the built-in factors of the series that it names."""
    facts = zone.facts
    factors = country_facts("default").g_per_kwh | facts.g_per_kwh | facts.g_per_kwh_from.get(publisher or "", {})
    g_per_kwh = {name: float(factor) for name, factor in factors.items()}
    origin = "built in, for DE"
    if zone.country != "DE":
        origin += f" ({zone.name} has none of its own for coal and gas)"
    if own_table is None:
        return Factors(g_per_kwh, origin)
    from egf_batch.sources.files.series_table import read_series_table

    own = read_series_table(own_table, "g_per_kwh")
    if implausible := [name for name, value in own.items() if not (value == 0 or 2 <= value <= 5000)]:
        raise InputError(
            f"{own_table} gives {implausible[0]} {own[implausible[0]]:g}. Give grams per kWh: 0, or 2 to 5000."
        )
    return Factors(g_per_kwh | own, own_table.name + (f", and else {origin}" if g_per_kwh.keys() - own else ""))
