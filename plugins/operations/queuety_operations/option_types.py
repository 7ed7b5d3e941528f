"""Types for the values of options."""

import re

import click

from queuety_core import parse_seconds

# click names a value in the help after the function that reads it.


def seconds(value: str) -> float:
    return parse_seconds(value, "it")  # click reports a ValueError under the option's name.


def text(value: str) -> str:
    # An unset shell variable must not mean "every job" or "the default file".
    if not value:
        raise click.BadParameter("it must not be empty.")
    return value


def queue(value: str) -> str:
    # Any text can name a queue, but a database's URL would be printed, and stored, as one.
    if found := re.match(r"([\w+-]+://)([^/]*:.*@|.*[?&]password=)", value.strip()):
        raise click.BadParameter(f"it must name a queue, not {found[1]}...")
    return value


SECONDS = click.types.convert_type(seconds)
"""A duration, such as 90, 15m, 2h or 7d, as seconds."""

NON_EMPTY = click.types.convert_type(text)
"""Any text but the empty one."""

QUEUE_NAME = click.types.convert_type(queue)
"""A queue's name: any text but a URL with a password."""
