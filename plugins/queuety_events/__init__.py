"""Events: values that a job emits while it runs, and that any process can follow.

Async code takes `follow` and `server_sent_events` from `queuety_events.aio`.
"""

from collections.abc import Sequence

from queuety_core import JobRecord, Queuety, hookimpl
from queuety_events.emitter import emit
from queuety_events.followers import follow, server_sent_events
from queuety_events.stream import Event, events_of, is_full

__all__ = ["Event", "emit", "events_of", "follow", "is_full", "server_sent_events"]


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_events.settings import EventsSettings

    return {"events": EventsSettings}


@hookimpl(optionalhook=True)
def queuety_dashboard_routes() -> Sequence[object]:
    from queuety_events.pages import routes

    return routes()


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> object:
    from queuety_events.pages import panel

    return panel(app, job)
