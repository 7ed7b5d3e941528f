"""`queuety demo`: example jobs and a worker that need no configuration. It has no public names."""

from typing import TYPE_CHECKING

from queuety_core import hookimpl

if TYPE_CHECKING:
    import click

__all__: list[str] = []


@hookimpl
def queuety_commands() -> "list[click.Command]":
    from queuety_demo.command import demo

    return [demo]
