"""A daily forecast of a European zone's electricity mix. The functions are those of `egf_batch.api`."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # type checkers read it as true, and `typing` stays unloaded
if TYPE_CHECKING:
    from egf_batch.api.daily import forecast, forecast_run
    from egf_batch.api.evaluation import Conditions, backtest, make_report, profile, write_model_report, write_report
    from egf_batch.api.filling import fetch, import_files, simulate
    from egf_batch.api.health import status
    from egf_batch.api.history import export, load_history, trace
    from egf_batch.api.runs import read_forecast, read_run, replay, window
    from egf_batch.api.training import demo, train
    from egf_batch.api.versions import list_models, model_files, promote, rollback
    from egf_batch.grid.errors import EgfError, InputError, TemporaryError
    from egf_batch.grid.thresholds import Thresholds
    from egf_batch.pipelines.backtest import Backtest
    from egf_batch.publishing.records import Manifest
    from egf_batch.publishing.resolution import hourly
    from egf_batch.publishing.runs import Run
    from egf_batch.publishing.status import Status
    from egf_batch.settings import Config
else:

    def __getattr__(name: str) -> object:
        """Polars and the pipelines load on first use, so that the command line starts quickly."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        home = next(module for module, names in _HOMES.items() if name in names)
        return getattr(import_module(f"{__name__}.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_HOMES = {
    "api.daily": ["forecast", "forecast_run"],
    "api.evaluation": ["Conditions", "backtest", "make_report", "profile", "write_model_report", "write_report"],
    "api.filling": ["fetch", "import_files", "simulate"],
    "api.health": ["status"],
    "api.history": ["export", "load_history", "trace"],
    "api.runs": ["read_forecast", "read_run", "replay", "window"],
    "api.training": ["demo", "train"],
    "api.versions": ["list_models", "model_files", "promote", "rollback"],
    "grid.errors": ["EgfError", "InputError", "TemporaryError"],
    "grid.thresholds": ["Thresholds"],
    "pipelines.backtest": ["Backtest"],
    "publishing.records": ["Manifest"],
    "publishing.resolution": ["hourly"],
    "publishing.runs": ["Run"],
    "publishing.status": ["Status"],
    "settings": ["Config"],
}
__all__ = [
    "Backtest",
    "Conditions",
    "Config",
    "EgfError",
    "InputError",
    "Manifest",
    "Run",
    "Status",
    "TemporaryError",
    "Thresholds",
    "backtest",
    "demo",
    "export",
    "fetch",
    "forecast",
    "forecast_run",
    "hourly",
    "import_files",
    "list_models",
    "load_history",
    "make_report",
    "model_files",
    "profile",
    "promote",
    "read_forecast",
    "read_run",
    "replay",
    "rollback",
    "simulate",
    "status",
    "trace",
    "train",
    "window",
    "write_model_report",
    "write_report",
]
