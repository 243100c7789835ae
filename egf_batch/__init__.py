"""A daily forecast of a European zone's electricity mix. The functions are those of `egf_batch.api`."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # type checkers read it as true, and `typing` stays unloaded
if TYPE_CHECKING:
    from egf_batch.api import (
        backtest,
        fetch,
        forecast,
        forecast_run,
        import_files,
        load_history,
        model_files,
        profile,
        read_forecast,
        read_run,
        simulate,
        train,
        window,
        write_model_report,
        write_report,
    )
    from egf_batch.evaluation.conditions import Conditions
    from egf_batch.grid.errors import EgfError, InputError, TemporaryError
    from egf_batch.pipelines.backtest import Backtest
    from egf_batch.publishing.resolution import hourly
    from egf_batch.publishing.runs import Run
else:

    def __getattr__(name: str) -> object:
        """Polars and the pipelines load on first use, so that the command line starts quickly."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_ELSEWHERE.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_ELSEWHERE = {
    "Backtest": "pipelines.backtest",
    "Conditions": "evaluation.conditions",
    "EgfError": "grid.errors",
    "InputError": "grid.errors",
    "TemporaryError": "grid.errors",
    "Run": "publishing.runs",
    "hourly": "publishing.resolution",
}
__all__ = [
    "Backtest",
    "Conditions",
    "EgfError",
    "InputError",
    "Run",
    "TemporaryError",
    "backtest",
    "fetch",
    "forecast",
    "forecast_run",
    "hourly",
    "import_files",
    "load_history",
    "model_files",
    "profile",
    "read_forecast",
    "read_run",
    "simulate",
    "train",
    "window",
    "write_model_report",
    "write_report",
]
