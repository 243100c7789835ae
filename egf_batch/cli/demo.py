"""`egf-batch demo`"""

import click

import egf_batch as egf
from egf_batch.cli.summary import print_summary


@click.command("demo", epilog="Example: egf-batch demo --store egf-demo")
@click.option("--store", default="egf-demo", metavar="PATH|s3://bucket/prefix", help="Where data lives. [./egf-demo]")
def demo_command(store: str) -> None:
    """Simulate a grid, train briefly and forecast tomorrow. Needs no token, server or data."""
    from egf_batch.pipelines.forecast import Issued
    from egf_batch.settings import load_settings

    run = egf.demo(store=store)
    print_summary(load_settings(store, "SIMULATED"), Issued(run, published=True, token_rejected=False))


COMMANDS = [demo_command]
