"""`queuety history`."""

from typing import get_args

import click

from queuety_core import Queuety, json_option, pass_app, print_json, print_table
from queuety_history.cells import PERIODS
from queuety_history.report import Order, report


@click.command()
@click.option("--period", type=click.Choice([*PERIODS]), default="hour", show_default=True)
@click.option("--order", type=click.Choice(get_args(Order)), default="runs", help="Largest first.")
@json_option
@pass_app
def history(app: Queuety, period: str, order: Order, as_json: bool) -> None:
    """Show how often and how fast each job has run, in seconds."""
    found = report(app, period, order)
    if as_json:
        print_json(found)
    elif not found["jobs"]:
        click.echo(f"No worker has run a job in the last {period}.")
    else:
        times = ["wait_median", "wait_p95", "run_median", "run_p95"]
        rows = [
            (job.name or "(others)", job.runs, job.failed, *(getattr(job, t) for t in times))
            for job in found["jobs"]
        ]
        print_table(["Name", "Runs", "Failed", "Median wait", "p95", "Median run", "p95"], rows)
