"""Answers of the two services that were saved as files."""

import re

from egf_batch.grid.zones import Zone, bidding_zone
from egf_batch.sources.base import FormatError
from egf_batch.sources.entsoe import xml as entsoe_xml
from egf_batch.sources.files.file import File, Parsed
from egf_batch.sources.files.rows import check_zone
from egf_batch.sources.smard import answers as smard_json

_SMARD_NAME = re.compile(rf"(\d+)_([a-z0-9-]+)_({'|'.join(smard_json.RESOLUTIONS)})_\d+")


def read_entsoe_xml(file: File, zone: Zone) -> Parsed | None:
    if not file.start.startswith("<"):
        return None
    root = entsoe_xml.parse(file.data)
    if (reason := entsoe_xml.refusal(root)) is not None:
        raise FormatError(f"it holds no data, only ENTSO-E's message {reason[:200]!r}. Download another period.")
    document = entsoe_xml.read_document(root, zone)
    if document.kind == "price" and document.time_series and document.table.is_empty():
        raise FormatError("it holds no price of the first day-ahead auction in EUR. Download that one.")
    return Parsed(document.table, "entsoe")


def read_smard_json(file: File, zone: Zone) -> Parsed | None:
    if not file.start.startswith("{"):
        return None
    if '"timestamps"' in file.start:
        raise FormatError("it is SMARD's list of weeks, and holds no values. Download the files of those weeks.")
    if '"series"' not in file.start:
        return None
    match = _SMARD_NAME.search(file.name.lower())
    if not match:
        raise FormatError(
            "only the name of a SMARD JSON file tells its series. Keep the name that it has there, such as "
            "410_DE-LU_quarterhour_1718575200000.json, and take the resolution quarterhour or hour."
        )
    number, region, resolution = int(match[1]), match[2], smard_json.RESOLUTIONS[match[3]]
    if market := next((name for name, known in smard_json.PRICE_FILTERS.items() if known == number), None):
        column = "price"
        check_zone([] if bidding_zone(zone).name == market else [market], zone)
    else:
        columns = {known: name for name, known in smard_json.FILTERS.items()}
        if number not in columns:
            raise FormatError(f"SMARD's series {number} is of no use here. Leave this file out.")
        column = columns[number]
        check_zone([smard_json.zone_name(region)], zone)
    return Parsed(smard_json.read_series(file.data, column, resolution), "smard")
