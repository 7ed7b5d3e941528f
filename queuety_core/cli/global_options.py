"""Builds a command's app from the global options."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from queuety_core.app.queuety import Queuety

R = TypeVar("R")


@dataclass(frozen=True)
class GlobalOptions:
    """What was given before the command's name."""

    config: str | None
    url: str | None


def open_app(**settings: Any) -> Queuety:
    """Return the app for the running command. It is closed when the command ends."""
    ctx = click.get_current_context()
    given = ctx.find_object(GlobalOptions) or GlobalOptions(None, None)
    url = {} if given.url is None else {"url": given.url}
    app = Queuety(config=given.config, settings=url | settings)
    ctx.call_on_close(app.set_default())
    ctx.call_on_close(app.close)
    return app


def pass_app(command: Callable[..., R]) -> Callable[..., R]:
    """Give a click command the configured app as its first argument."""

    @functools.wraps(command)
    def with_app(*args: Any, **kwargs: Any) -> R:
        return command(open_app(), *args, **kwargs)

    return with_app
