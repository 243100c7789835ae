"""ENTSO-E's XML, written without any of the product's code."""

from datetime import timedelta

import polars as pl

# A series that is a sum is served as one of its parts.
PSR_TYPES = {
    "biomass": "B01", "lignite": "B02", "gas": "B04", "hard_coal": "B05", "pumped_storage": "B10", "hydro": "B11",
    "nuclear": "B14", "other_renewable": "B15", "solar": "B16", "waste": "B17", "wind_offshore": "B18",
    "wind_onshore": "B19", "other_fossil": "B20",
}  # fmt: skip


def acknowledgement(reason):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<Acknowledgement_MarketDocument xmlns="urn:iec62325.351:tc57wg16:451-1:acknowledgementdocument:7:0">'
        f"<Reason><code>999</code><text>{reason}</text></Reason></Acknowledgement_MarketDocument>"
    ).encode()


def period(start, end, points, minutes=15, tag="quantity"):
    """`points` are pairs of position and value."""
    body = "".join(
        f"\n      <Point>\n        <position>{position}</position>\n        <{tag}>{value}</{tag}>\n      </Point>"
        for position, value in points
    )
    return (
        f"<Period><timeInterval><start>{start:%Y-%m-%dT%H:%MZ}</start><end>{end:%Y-%m-%dT%H:%MZ}</end></timeInterval>"
        f"<resolution>PT{minutes}M</resolution>{body}</Period>"
    )


def periods(rows, step, tag="quantity"):
    """Rows of time and value as curve A03: a Period for each unbroken run, and a Point only for each change."""
    written = []
    for run in rows.with_columns(run=(pl.col("time").diff() != step).fill_null(True).cum_sum()).partition_by("run"):
        values = run.to_series(1).to_list()
        changes = [(at + 1, value) for at, value in enumerate(values) if not at or value != values[at - 1]]
        written.append(period(run["time"][0], run["time"][-1] + step, changes, step // timedelta(minutes=1), tag))
    return "".join(written)


def time_series(periods, into=None, out_of=None, psr_type=None, sequence=None, flow=False, curve="A03"):
    priced = "price.amount" in periods
    domain = "_Domain.mRID" if priced or flow else "BiddingZone_Domain.mRID"
    elements = {
        "businessType": "A01",
        f"in{domain}": into,
        f"out{domain}": out_of,
        "currency_Unit.name" if priced else "quantity_Measure_Unit.name": "EUR" if priced else "MAW",
        "classificationSequence_AttributeInstanceComponent.position": sequence,
        "curveType": curve,
        "MktPSRType": psr_type and f"<psrType>{psr_type}</psrType>",
    }
    head = "".join(f"<{name}>{text}</{name}>" for name, text in elements.items() if text)
    return f"\n  <TimeSeries>{head}{periods}</TimeSeries>"


def market_document(document_type, process_type, series):
    root = "GL_MarketDocument" if process_type else "Publication_MarketDocument"
    process = f"<process.processType>{process_type}</process.processType>" if process_type else ""
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<{root} xmlns="urn:iec62325.351:tc57wg16:451-6:document:3:0">'
        f"<type>{document_type}</type>{process}{''.join(series)}\n</{root}>"
    ).encode()
