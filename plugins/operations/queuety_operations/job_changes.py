"""Commands that change stored jobs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from queuety_core import (
    SECONDS,
    DatabaseError,
    InvalidArgument,
    Queuety,
    QueuetyError,
    json_option,
    one_line,
    pass_app,
    print_json,
)
from queuety_operations.filters import filter_options
from queuety_operations.progress import progress_bar
from queuety_search import counted

_dry_run = click.option("--dry-run", is_flag=True, help="Only count the jobs.")
_all = click.option("--all", "take_all", is_flag=True, help="Go on without an id or a filter.")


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
    _report({"ready": count} if as_json else f"{counted(count)} made ready.", count, problems)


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
            problems.append(f"Error: {counted(left)} of those named cannot be {verb}.")
    sentence = f"{counted(count)} {'would be ' * dry_run}{verb}."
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
