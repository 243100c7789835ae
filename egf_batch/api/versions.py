"""Model versions, and the choice of the one in service."""

from egf_batch.api.arguments import Address
from egf_batch.api.wording import public
from egf_batch.pipelines import models as pipeline
from egf_batch.registry.service import Listed, find_version, list_versions
from egf_batch.registry.versions import Version, read_files
from egf_batch.settings import Config, load_settings


@public
def list_models(
    *, store: Address | None = None, zone: str | None = None, settings: Config | None = None
) -> list[Listed]:
    """Every `version`, oldest first, with the models that it `serves` and the `decision` on it."""
    loaded = load_settings(store, zone, settings)
    return list_versions(loaded.store, loaded.zone)


@public
def promote(
    version: str, *, store: Address | None = None, zone: str | None = None, settings: Config | None = None
) -> Version:
    """Put a version, `latest` or `starter` into service after a trial run of its files."""
    return pipeline.promote(load_settings(store, zone, settings), version)


@public
def rollback(
    *, store: Address | None = None, zone: str | None = None, settings: Config | None = None
) -> tuple[Version, Version]:
    """Go back one step. Gives the version that left service, and the one that serves in its place."""
    return pipeline.rollback(load_settings(store, zone, settings))


@public
def model_files(
    version: str = "latest", *, store: Address | None = None, zone: str | None = None, settings: Config | None = None
) -> dict[str, bytes]:
    """A model version as it was exported: its ONNX graphs and JSON files by name."""
    loaded = load_settings(store, zone, settings)
    found = find_version(loaded.store, loaded.zone, version).version
    by_model = (read_files(loaded.store, loaded.zone, found, model) for model in found.models)
    return {name: data for files in by_model for name, data in files.items()}
