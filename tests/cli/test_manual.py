"""The commands that the manual shows, and the command line's manners."""

import os
import re
import shlex
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import click
import polars as pl
import pytest

from egf_batch import __version__
from egf_batch.cli.main import main
from egf_batch.grid.days import DAY
from egf_batch.grid.zones import find_zone
from tests.support.cli import egf
from tests.support.grids import ZONE, grid, trained

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "egf_batch/starter/README.md"]


def commands_in(text):
    blocks = "\n".join(re.findall(r"(?s)```sh\n(.*?)```", text))
    return [shlex.split(line, comments=True)[1:] for line in blocks.splitlines() if line.startswith("egf-batch ")]


def leaves(group=main, path=()):
    for name, command in group.commands.items():
        yield from leaves(command, (*path, name)) if isinstance(command, click.Group) else [((*path, name), command)]


def test_the_first_steps_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EGF_ZONE", ZONE.name)
    grid().tail(96 * 90).with_columns(simulated=True).write_parquet("de.parquet")
    steps = commands_in((ROOT / "docs/commands.md").read_text())
    assert len(steps) > 5
    for arguments in steps:
        assert egf(*arguments, *["--effort", 0.05] * (arguments[0] == "train")).stdout
    assert pl.read_csv("week.csv")["lead_days"].max() == 7


def test_the_commands_for_signals_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EGF_ZONE", ZONE.name)
    trained("egf-store")
    shown = commands_in((ROOT / "docs/signals.md").read_text())
    assert shown
    for arguments in shown:
        assert egf(*arguments).stdout


def test_every_command_in_the_manual_and_in_the_help_is_understood(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = [shlex.split(command.epilog.partition("Example: egf-batch ")[2]) for _, command in leaves()]
    assert all(examples)
    for arguments in (*examples, *(shown for page in PAGES for shown in commands_in(page.read_text()))):
        path, command = next((path, command) for path, command in leaves() if tuple(arguments[: len(path)]) == path)
        for name in arguments if path == ("import",) else ():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).touch()
        command.make_context(path[-1], arguments[len(path) :])  # raises on an unknown option or a wrong value


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    rules = "".join(path.read_text() for path in (ROOT / "Makefile", *ROOT.glob("*.mk")))
    for target in re.findall(r"(?m)(?:^|`)make ([a-z-]+)", text):
        assert f"\n{target}:" in rules


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    read = {
        name for file in (ROOT / "egf_batch").rglob("*.py") for name in re.findall(r"EGF_[A-Z_]+", file.read_text())
    }
    assert not {name for name in read if name not in manual}


def test_version_suggestion_and_completion():
    assert __version__ in egf("--version").stdout
    assert "forecast" in egf("forcast", exit_code=2).stderr
    asking = {"_EGF_BATCH_COMPLETE": "bash_complete", "COMP_WORDS": "egf-batch forecast --off", "COMP_CWORD": "2"}
    offered = subprocess.check_output([Path(sys.executable).with_name("egf-batch")], env=os.environ | asking, text=True)
    assert "--offline" in offered


def test_help_loads_no_table_library():
    program = "import sys, egf_batch.cli.main; print(sorted({'polars', 'numpy', 'boto3'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_day_words_go_by_the_zones_clock(tmp_path):
    message = egf("window", "--store", tmp_path, "--zone", "FI", "--date", "Yesterday", exit_code=2).stderr
    assert f"covers {datetime.now(find_zone('FI').tz).date() - DAY}" in message


def test_the_demo_needs_nothing_and_says_that_it_is_simulated(tmp_path):
    printed = egf("demo", "--store", tmp_path).stdout
    assert ": ok" in printed
    assert "This grid is simulated" in printed
    assert all("zone=SIMULATED" in str(path) for path in tmp_path.rglob("*.*") if path.is_file())
