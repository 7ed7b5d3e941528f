"""Keeps how often and how fast each job has run. It has no public names."""

from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from queuety_core import Chore, Queuety, RunCounter, hookimpl

if TYPE_CHECKING:
    import click

    from queuety_dashboard import Route
    from queuety_history.recorder import Recorder

__all__: list[str] = []

_recorders: "WeakKeyDictionary[Queuety, Recorder]" = WeakKeyDictionary()


@hookimpl
def queuety_run_observer(app: Queuety) -> RunCounter | None:
    if not app.driver.shared:  # No worker can use this database.
        return None
    from queuety_history.recorder import Recorder

    return RunCounter(_recorders.setdefault(app, Recorder()).add)


@hookimpl
def queuety_chores(app: Queuety) -> list[Chore]:
    if not (recorder := _recorders.get(app)):
        return []
    # Waits are read from the jobs' rows, so that must happen before those are pruned.
    every = min(max(app.settings.retention / 2, 0.5), 5)
    return [Chore("history", every, partial(recorder.store, app))]


@hookimpl
def queuety_worker_stopped(app: Queuety) -> None:
    if recorder := _recorders.get(app):
        recorder.store_last(app)


@hookimpl
def queuety_commands() -> "list[click.Command]":
    from queuety_history.command import history

    return [history]


@hookimpl(optionalhook=True)
def queuety_dashboard_routes() -> "list[Route]":
    from queuety_history.pages import routes

    return routes()
