"""Commands that push jobs, or change those that are stored."""

import functools
import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from queuety_core import (
    SECONDS,
    DatabaseError,
    InvalidArgument,
    PayloadError,
    Queuety,
    QueuetyError,
    json_option,
    one_line,
    pass_app,
    print_json,
)
from queuety_operations.filters import filter_options, json_or_text, time
from queuety_operations.formats import counted
from queuety_operations.progress import progress_bar

_dry_run = click.option("--dry-run", is_flag=True, help="Only count the jobs.")
_all = click.option("--all", "take_all", is_flag=True, help="Go on without an id or a filter.")


@click.command()
@click.argument("name")
@click.argument("payload", metavar="[JSON]", default="{}")
@click.option("--queue", metavar="QUEUE", help="Default: the job's own.")
@click.option("--delay", type=SECONDS, help="Such as 90, 15m or 2h.")
@click.option("--priority", type=int, metavar="N", help="Higher runs first.")
@click.option(
    "--unique", metavar="KEY", help="Merge it into a job of this key that has yet to start."
)
@click.option("--group", metavar="NAME", help="Groups take equal turns in a queue.")
@click.option("--debounce", type=SECONDS, help="Start this long after the key's last push.")
@click.option("--debounce-max", type=SECONDS, help="But at most this long after its first.")
@click.option(
    "--expires", type=time, help="Cancel it this long after it is due (2h), or at a time."
)
@click.option(
    "--option",
    "others",
    metavar="NAME=VALUE",
    multiple=True,
    help="Any other option, such as a plugin's. VALUE is JSON, or else text. May be repeated.",
)
@click.option("--unchecked", is_flag=True, help="Push even if no imported module defines the job.")
@json_option
@pass_app
def push(
    app: Queuety,
    name: str,
    payload: str,
    others: tuple[str, ...],
    unchecked: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Push a job, and print its id. Give - as JSON to read it from standard input."""
    if not unchecked:
        app.job_type(name)
    values = _parse_payload(sys.stdin.buffer.read() if payload == "-" else payload)
    job = app.push(name, values, **_options(flags, others))
    print_json({"id": job} if as_json else job)
    if not app.driver.shared:
        click.echo(f"Warning: a job in {app.driver.location} ends with this command.", err=True)


@click.command()
@filter_options
@click.option("--spread", type=SECONDS, default="0", help="Spread the retries over this long.")
@_all
@_dry_run
@json_option
@pass_app
def retry(app: Queuety, spread: float, **arguments: Any) -> None:
    """Retry failed jobs, or the skipped or cancelled ones that ids or --state name."""
    many = functools.partial(app.retry_many, spread=spread)
    _change("retried", None if spread else app.retry, many, **arguments)


@click.command()
@filter_options
@_all
@_dry_run
@json_option
@pass_app
def cancel(app: Queuety, **arguments: Any) -> None:
    """Cancel pending or running jobs, by id or by filter."""
    _change("cancelled", app.cancel, app.cancel_many, **arguments)


@click.command()
@filter_options
@_all
@_dry_run
@json_option
@pass_app
def delete(app: Queuety, **arguments: Any) -> None:
    """Delete jobs that are not running, by id or by filter."""
    _change("deleted", app.delete, app.delete_many, **arguments)


@click.command("run-now")
@click.argument("ids", metavar="ID...", nargs=-1, type=int, required=True)
@json_option
@pass_app
def run_now(app: Queuety, ids: tuple[int, ...], as_json: bool) -> None:
    """Make jobs ready that are delayed, or wait for their next attempt."""
    count, problems = _each(app.run_now, ids)
    _report(
        {"ready": count} if as_json else f"{counted(count, 'job')} made ready.", count, problems
    )


def _options(flags: dict[str, Any], others: Sequence[str]) -> dict[str, Any]:
    """Return the options that were given. The rest may belong to plugins that are disabled."""
    options = {name: value for name, value in flags.items() if value is not None}
    for text in others:
        name, equals, value = text.partition("=")
        name = name.replace("-", "_")
        if not equals:
            raise InvalidArgument(f"--option takes NAME=VALUE, not {text!r:.60}.")
        if name in options:
            raise InvalidArgument(f'The option "{name}" is given twice.')
        if name in ("self", "job", "payload", "connection"):  # The other arguments of `push`.
            raise InvalidArgument(f'There is no option "{name}".')
        options[name] = json_or_text(value)
    return options


def _parse_payload(text: str | bytes) -> dict[str, Any]:
    example = """'{"to": "a@example.com"}'"""
    try:
        values = json.loads(text)
    except RecursionError:
        raise PayloadError("The payload is nested too deeply.") from None
    except ValueError as error:
        raise PayloadError(
            f"The payload is not valid JSON ({error}). Quote it for the shell, as in {example}."
        ) from None
    if not isinstance(values, dict):
        raise PayloadError(f"The payload must be a JSON object, such as {example}.")
    return values


def _change(
    verb: str,
    one: Callable[[int], None] | None,
    many: Callable[..., int],
    take_all: bool,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    filters = {name: value for name, value in options.items() if value is not None}
    if not (given := set(filters)) and not take_all:
        raise InvalidArgument("Give job ids, or a filter such as --state or --queue, or --all.")
    problems: list[str] = []
    if one and given == {"ids"} and not dry_run:
        # Someone who names jobs wants to hear about each that could not be changed.
        count, problems = _each(one, filters["ids"])
    else:
        with progress_bar("Jobs") as show:
            count = many(all=take_all, dry_run=dry_run, on_progress=show, **filters)
        if given == {"ids"} and (left := len(set(filters["ids"])) - count):
            problems.append(f"Error: {counted(left, 'job')} of those named cannot be {verb}.")
    sentence = f"{counted(count, 'job')} {'would be ' * dry_run}{verb}."
    _report({verb: count, "dry_run": dry_run} if as_json else sentence, count, problems)


def _each(change: Callable[[int], None], ids: Sequence[int]) -> tuple[int, list[str]]:
    """Change the jobs one by one. Return how many were changed, and why the others were not."""
    count, problems = 0, []
    for job in dict.fromkeys(ids):
        try:
            change(job)
            count += 1
        except QueuetyError as error:
            problems.append(f"Error: {one_line(str(error))}")
            if isinstance(error, DatabaseError):
                break
    return count, problems


def _report(result: dict[str, Any] | str, count: int, problems: Sequence[str]) -> None:
    if isinstance(result, dict):
        print_json(result)
    elif count or not problems:
        click.echo(result)
    if problems:
        click.echo("\n".join(problems), err=True)
        click.get_current_context().exit(1)
