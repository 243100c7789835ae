"""`models`: every change by hand of the version in service."""

from egf_batch.registry import service
from egf_batch.registry.versions import Version
from egf_batch.settings import Settings


def promote(settings: Settings, version_id: str) -> Version:
    return service.promote(settings.store, settings.zone, settings.now(), settings.weather, version_id)


def rollback(settings: Settings) -> tuple[Version, Version]:
    """The version that left service, and the one that serves in its place."""
    return service.rollback(settings.store, settings.zone, settings.now(), settings.weather)
