"""`queuety signal` and `queuety steps`."""

import json
import sys
from typing import TYPE_CHECKING

import click

from queuety_core import Queuety, json_option, one_line, pass_app, print_json, print_table

if TYPE_CHECKING:
    from queuety_durable.reports import StepInfo


@click.command("signal")
@click.argument("job_id", metavar="ID", type=int)
@click.argument("name")
@click.argument("value", metavar="[JSON]", default="null")
@json_option
@pass_app
def signal_command(app: Queuety, job_id: int, name: str, value: str, as_json: bool) -> None:
    """Send a job a signal. Give - as JSON to read it from standard input."""
    from queuety_durable.reports import steps_of
    from queuety_durable.signals import parse_value, signal

    text = sys.stdin.buffer.read() if value == "-" else value
    signal(app, job_id, name, parse_value(text))
    signals = {info.name: info.state for info in steps_of(app, job_id) if info.kind == "signal"}
    awaited = signals.get(name) == "done"
    if as_json:
        print_json({"id": job_id, "name": name, "awaited": awaited})
    elif awaited:
        click.echo(one_line(f'Sent "{name}" to job {job_id}.'))
    else:
        # A mistyped name looks just like an early signal, so say what the job does wait for.
        others = [
            f' It is waiting for "{n}".' for n, state in signals.items() if state == "waiting"
        ]
        click.echo(one_line(f'Kept "{name}" until job {job_id} waits for it.{"".join(others)}'))


@click.command("steps")
@click.argument("job_id", metavar="ID", type=int)
@json_option
@pass_app
def steps_command(app: Queuety, job_id: int, as_json: bool) -> None:
    """List a job's steps, sleeps, signals and children. Secrets are masked, except with --json."""
    from queuety_durable.reports import masked_steps, steps_of

    if as_json:
        print_json(steps_of(app, job_id))
    elif not (steps := masked_steps(app, job_id)):
        click.echo(f"Job {job_id} has stored no step.")
    else:
        rows = [[step.name, step.kind, step.state, step.at, _detail(step)] for step in steps]
        print_table(["Name", "Kind", "State", "At", "Detail"], rows, clip=True)


def _detail(step: "StepInfo") -> str:
    value = None if step.value is None else json.dumps(step.value, ensure_ascii=False)[:200]
    work = f"job {step.job_id}" if step.job_id else step.flow_id and f"flow {step.flow_id}"
    return ": ".join(filter(None, [work, step.reason or value]))
