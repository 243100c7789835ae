"""What a stored model was trained on."""

from egf_batch.grid.errors import InputError


def check_inputs_version(stored: int, newest: int) -> None:
    """A model would give wrong numbers on inputs that it was not trained on."""
    if stored > newest:
        raise InputError("A newer release trained this model, on inputs that this one lacks. Upgrade egf-batch.")
