"""The options that choose jobs, which several commands share."""

import functools
import json
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

import click

from queuety_core import NON_EMPTY, State, parse_time

F = TypeVar("F", bound=Callable[..., Any])


# click names a value in the help after the function that reads it.
def time(value: str) -> float | datetime:
    return parse_time(value, "it")


def _once(ctx: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    # click would keep the last, and the command would silently leave the other jobs out.
    if len(values) > 1:
        raise click.BadParameter("it can be given only once. Run the command for each value.")
    return values[0] if values else None


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _pairs(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    values: dict[str, Any] = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not (key and equals) or key.startswith("{"):
            raise click.BadParameter(f"it takes KEY=VALUE, as in order=4711, not {text!r:.60}.")
        if key in values:
            raise click.BadParameter(f"the key {key!r:.60} is given twice.")
        values[key] = json_or_text(value)
    return values or None


_filter = functools.partial(click.option, multiple=True, callback=_once)
_values = functools.partial(click.option, metavar="KEY=VALUE", multiple=True, callback=_pairs)


def filter_options(command: F) -> F:
    """Add the ids and the filters, as the keyword arguments that `app.jobs` takes."""
    states = click.Choice([state.value for state in State], case_sensitive=False)
    for option in (
        _filter("--text", type=NON_EMPTY, help="Text anywhere in the payload."),
        _values("--meta", help="Likewise, in the job's meta."),
        _values("--payload", help="A value in the payload: JSON, or else text. May be repeated."),
        _filter("--since", type=time, help="Pushed within this long (2h), or since a time."),
        _filter("--error", type=NON_EMPTY, help="Text that the job's error contains."),
        _filter("--name", metavar="NAME", help="The job's full name."),
        _filter("--group", metavar="NAME", help="The job's group."),
        _filter("--queue", metavar="QUEUE", help="The job's queue."),
        _filter("--pending", metavar="KIND", help='What it waits for: see "queuety pending".'),
        _filter("--state", type=states, metavar="STATE", help=f"{', '.join(State)}."),
        click.argument(
            "ids", metavar="[ID]...", nargs=-1, type=int, callback=lambda _, __, ids: ids or None
        ),
    ):
        command = option(command)
    return command
