"""Running the command line as a user does."""

from click.testing import CliRunner

from egf_batch.cli.main import main


def egf(*arguments, exit_code=0):
    """Run one command in this process. A traceback fails the test."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def contents(store):
    return {key: store.get(key).tag for key in store.list("")}
