"""Prometheus metrics of a job, for node_exporter's text file collector or a Pushgateway."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from egf_batch.grid.quantities import SERIES

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

    from egf_batch.publishing.records import Manifest

log = logging.getLogger(__name__)

GAUGES = {
    "egf_job_exit_code": "How the last job ended: 0, 1 (a bug), 2 (settings or input) or 75 (a passing fault).",
    "egf_job_end_timestamp_seconds": "When the last job ended.",
    "egf_job_duration_seconds": "How long the last job took, with any wait for drivers.",
    "egf_forecast_issued_timestamp_seconds": "The time of issue of the last published forecast.",
    "egf_forecast_degraded": "1 if the last published forecast lacks a model or an input.",
    "egf_measured_until_timestamp_seconds": "The end of the newest measurement that the last forecast saw.",
    "egf_mix_error_ratio": "The day-ahead mix error of the track record.",
    "egf_coverage80_ratio": "The share of measurements inside the 80 % band in the track record.",
    "egf_drifting": "1 if the error or the coverage of the track record is drifting.",
    "egf_model_trained_timestamp_seconds": "When the last model version was made.",
    "egf_model_accepted": "1 if the last model version went into service.",
    "egf_problems": "How many problems the last status found.",
}
_PUSH_TIMEOUT_S = 5


@dataclass(frozen=True)
class Monitoring:
    folder: Path | None = None
    pushgateway: str | None = field(default=None, repr=False)  # it may hold a password

    def export(
        self, task: str, zone: str, exit_code: int, seconds: float, results: Mapping[str, float | None] | None
    ) -> None:
        """Never raises. The results are a group apart, so that a job that fails leaves the last ones standing."""
        ending = {
            "egf_job_exit_code": exit_code,
            "egf_job_end_timestamp_seconds": time.time(),
            "egf_job_duration_seconds": seconds,
        }
        labels = {"task": task, "zone": zone}
        groups: dict[str, Mapping[str, float | None]] = {"job": ending, **({"results": results} if results else {})}
        for wanted, setting, send in (
            (self.folder, "EGF_METRICS_DIR", self._write),
            (self.pushgateway, "EGF_PUSHGATEWAY_URL", self._push),
        ):
            try:
                for group, values in groups.items() if wanted else ():
                    send(group, labels, _registry(labels, values))
            except Exception as error:  # its text may quote the address
                log.warning("Could not export the metrics (%s). Check %s.", type(error).__name__, setting)

    def _write(self, group: str, labels: dict[str, str], registry: "CollectorRegistry") -> None:
        from prometheus_client import write_to_textfile

        folder = self.folder or Path()
        folder.mkdir(parents=True, exist_ok=True)
        write_to_textfile(str(folder / f"egf-{labels['zone']}-{labels['task']}-{group}.prom"), registry)

    def _push(self, group: str, labels: dict[str, str], registry: "CollectorRegistry") -> None:
        import requests
        from prometheus_client import generate_latest

        path = "/".join(f"{name}/{value}" for name, value in (labels | {"group": group}).items())
        address = f"{(self.pushgateway or '').strip().rstrip('/')}/metrics/job/egf-batch/{path}"
        # Not prometheus_client's own push, which cannot take a user and password from the address.
        requests.put(address, generate_latest(registry), timeout=_PUSH_TIMEOUT_S).raise_for_status()


def run_gauges(manifest: "Manifest") -> dict[str, float | None]:
    """Of a published run."""
    ends = [datetime.fromisoformat(end).timestamp() for name, end in manifest["data_until"].items() if name in SERIES]
    record = manifest.get("track_record")
    error, coverage = (record["total"].get(name) if record else None for name in ("mix_error_%", "cover80_%"))
    return {
        "egf_forecast_issued_timestamp_seconds": datetime.fromisoformat(manifest["issued_at"]).timestamp(),
        "egf_forecast_degraded": manifest["status"] != "ok",
        "egf_measured_until_timestamp_seconds": max(ends, default=None),
        "egf_mix_error_ratio": error and error / 100,
        "egf_coverage80_ratio": coverage and coverage / 100,
        "egf_drifting": bool(record and record["drift"]),
    }


def _registry(labels: dict[str, str], values: Mapping[str, float | None]) -> "CollectorRegistry":
    from prometheus_client import CollectorRegistry, Gauge

    registry = CollectorRegistry()
    for name, value in values.items():
        if value is not None:
            Gauge(name, GAUGES[name], list(labels), registry=registry).labels(**labels).set(value)
    return registry
