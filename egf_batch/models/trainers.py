"""Finding a model's trainer. It needs none of the `train` extra, so that it can say what to install."""

from importlib import import_module
from types import ModuleType

from egf_batch.grid.errors import InputError
from egf_batch.models.catalogue import FAMILIES


def trainer_of(model: str) -> ModuleType:
    try:
        return import_module(f"egf_batch.models.{FAMILIES[model].trainer}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"Training {model} needs {error.name}, which is not installed. Install the `train` extra: "
            "`pip install '.[train]'` in the project's folder, or use `make train`."
        ) from error
