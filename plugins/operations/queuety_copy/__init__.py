"""The command `queuety copy`, which copies a stopped queue into an empty one of any driver."""

from typing import TYPE_CHECKING

from queuety_core import hookimpl

if TYPE_CHECKING:
    import click

__all__: list[str] = []


@hookimpl
def queuety_commands() -> list["click.Command"]:
    from queuety_copy.command import copy

    return [copy]
