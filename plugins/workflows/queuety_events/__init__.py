"""Events: values that a job emits while it runs, and that any process can follow.

Async code takes `follow` and `server_sent_events` from `queuety_events.aio`.
"""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from queuety_core import JobRecord, Queuety, hookimpl

if TYPE_CHECKING:
    import click

    from queuety_events.emitter import emit
    from queuety_events.followers import follow, server_sent_events
    from queuety_events.stream import Event, events_of, is_full

__all__ = ["Event", "emit", "events_of", "follow", "is_full", "server_sent_events"]

_NAMES_BY_MODULE = {
    "emitter": ("emit",),
    "followers": ("follow", "server_sent_events"),
    "stream": ("Event", "events_of", "is_full"),
}

if not TYPE_CHECKING:
    # Every command loads this module, so each public name is imported when it is first asked for.
    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_events.settings import EventsSettings

    return {"events": EventsSettings}


@hookimpl
def queuety_commands() -> list["click.Command"]:
    from queuety_events.command import events

    return [events]


@hookimpl(optionalhook=True)
def queuety_dashboard_routes() -> Sequence[object]:
    from queuety_events.pages import routes

    return routes()


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> object:
    from queuety_events.pages import panel

    return panel(app, job)
