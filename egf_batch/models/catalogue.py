"""The table of models. A stored version names a model, never code, and a module loads only when it is used."""

from collections.abc import Iterable
from dataclasses import dataclass

from egf_batch.grid.errors import InputError, UnknownNameError


@dataclass(frozen=True)
class Family:
    inputs: str  # what it sees, for the leaderboard
    server: str | None = None  # the module in `models` with `load(files) -> Predictor`
    trainer: str | None = None  # the module in `models` with `train(job) -> files`
    # In the ensemble, when all members have done equally well. The network has the others' knowledge as inputs.
    prior_weight: float = 0
    slow: bool = False  # `backtest --every` does not run it on the days between, not even to calibrate it


_CALENDAR = "history, calendar"
_ALL = "history, calendar, drivers"

FAMILIES = {
    "persistence": Family("history", prior_weight=0.05),
    "pslp": Family(_CALENDAR, prior_weight=0.05),
    "tso": Family("operators' forecast"),
    "sarima": Family(_ALL, "sarima.predict", "sarima.train", prior_weight=0.1),
    "lstm": Family(_ALL, "lstm.predict", "lstm.train", prior_weight=1.0),
    "trees": Family(_ALL, "trees.predict", "trees.train", prior_weight=0.7),
    "ensemble": Family(_ALL),
    "lstm-step": Family(_CALENDAR, "reference.classic.predict", "reference.classic.lstm_step"),
    "lstm-block": Family(_CALENDAR, "reference.classic.predict", "reference.classic.lstm_block"),
    "seq2seq": Family(_ALL, "reference.direct.predict", "reference.direct.seq2seq"),
    "deepar": Family(_ALL, "reference.deepar.predict", "reference.deepar.train", slow=True),
    "cnn-lstm": Family(_ALL, "reference.direct.predict", "reference.direct.cnn_lstm"),
    "transformer": Family(_ALL, "reference.direct.predict", "reference.direct.transformer"),
    "tbats": Family("history", "reference.tbats.predict", "reference.tbats.train"),
    "var": Family(_CALENDAR, "reference.var.predict", "reference.var.train"),
    "nnar": Family("history", "reference.nnar.predict", "reference.nnar.train", slow=True),
    "bagged-ets": Family("history", "reference.bagged_ets.predict", "reference.bagged_ets.train", slow=True),
}

MEMBERS = tuple(name for name, family in FAMILIES.items() if family.prior_weight)  # of the ensemble
DEFAULT_MODELS = ("persistence", "pslp", "tso", "sarima", "lstm", "trees", "ensemble")


def check_names(names: Iterable[str]) -> tuple[str, ...]:
    """Model names as the table spells them, each once."""
    checked = tuple(dict.fromkeys(name.strip().lower() for name in names if name.strip()))
    if not checked:
        raise InputError(f"--models names no model. Choose from: {', '.join(FAMILIES)}.")
    for name in checked:
        if name not in FAMILIES:
            raise UnknownNameError("model", name, FAMILIES)
    return checked


def needed_for(names: Iterable[str]) -> tuple[str, ...]:
    """The models that have to run for these to come out."""
    expanded = (member for name in names for member in (MEMBERS if name == "ensemble" else (name,)))
    return tuple(name for name in dict.fromkeys(expanded) if name != "tso")


def trained_among(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in needed_for(names) if FAMILIES[name].trainer)
