"""Events: values that a job emits while it runs, and that any process can follow.

Async code takes `follow` and `server_sent_events` from `queuety_events.aio`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from queuety_core import JobRecord, Queuety, hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    import click

    from queuety_events.emitter import emit
    from queuety_events.sse import server_sent_events
    from queuety_events.stream import Event, events_of, follow, is_full

__all__ = ["Event", "emit", "events_of", "follow", "is_full", "server_sent_events"]


if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".emitter": ["emit"],
            ".sse": ["server_sent_events"],
            ".stream": ["Event", "events_of", "follow", "is_full"],
        },
    )


@hookimpl
def queuety_hookspecs() -> list[object]:
    from queuety_events import hookspecs

    return [hookspecs]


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
    from queuety_dashboard import stream_route
    from queuety_events.stream import EVENTS

    return [stream_route(EVENTS, "events", masked="value")]


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> object:
    from queuety_dashboard import stream_panel
    from queuety_events.stream import EVENTS

    return stream_panel(EVENTS, app, job, "queuety_events:events.html", most=100)
