"""Downloaded files and wide tables, each known by its content."""

from collections.abc import Callable

from egf_batch.grid.zones import Zone
from egf_batch.sources.base import FormatError, naming
from egf_batch.sources.files import entsoe_tables, service_answers, smard_tables, wide
from egf_batch.sources.files.file import File, Parsed, Readable

# Each reader returns None for a file that is not in its format. The first that knows a file reads it.
READERS: dict[str, Callable[[File, Zone], Parsed | None]] = {
    "ENTSO-E XML": service_answers.read_entsoe_xml,
    "SMARD JSON": service_answers.read_smard_json,
    "SMARD download": smard_tables.read,
    "ENTSO-E web download": entsoe_tables.read_web,
    "ENTSO-E File Library": entsoe_tables.read_file_library,
    "entsoe-py table": entsoe_tables.read_entsoe_py,
    "wide table": wide.read,
}


def read_file(path: Readable, zone: Zone) -> tuple[str, Parsed]:
    """The name of a file's format, and what the file says about this zone."""
    with naming(path):
        file = File(path)
        for name, reader in READERS.items():
            if parsed := reader(file, zone):
                if not any(column.count() for column in parsed.table.drop("time")):
                    raise FormatError(f"it holds no values for {zone.name}. Check the period and the area.")
                return name, parsed
        raise FormatError(
            f"its header is of no known format ({', '.join(READERS)}). A table of your own needs a column `time` and "
            "one for each series, such as `load` or `solar`."
        )
