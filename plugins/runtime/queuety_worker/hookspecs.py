"""The worker's own hooks."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from queuety_core import Queuety, Service, hookspec
from queuety_worker.bundles import Bundling


class Companion:
    """What a plugin does once for each worker, in a process that has imported the jobs."""

    def prepare(self) -> None:
        """Called before the jobs are imported."""

    def start(self) -> None:
        """Called before any runner starts."""

    def forks_runners(self) -> bool:
        """Whether runners must be copies of this process, as `start` left it."""
        return False

    def defaults(self) -> Mapping[str, Any]:
        """Give values for the `[worker]` settings that the user gave none.

        Its `queues` are served besides those that the worker finds. `check` calls only this.
        """
        return {}

    def services(self) -> Iterable[Service]:
        """Give long-running work, which starts after `ready`. A burst worker runs none."""
        return ()

    def ready(self, worker_id: str) -> None:
        """Called when the worker is listed, and its first runner can take a job."""

    def stopping(self, signal: str | None) -> None:
        """Called when the worker takes no more jobs, with the name of the signal that told it."""

    def stopped(self) -> None:
        """Called when its runners have gone."""


@hookspec
def queuety_bundles(app: Queuety) -> Mapping[str, Bundling] | None:
    """Name the jobs whose claims are gathered into one task. Asked once the jobs are imported."""


@hookspec
def queuety_companion(app: Queuety) -> Callable[[], Companion] | None:
    """Give a function that makes a `Companion`. The supervisor asks too, so import nothing yet."""


@hookspec
def queuety_companion_started(app: Queuety) -> None:
    """Called in a companion process, before any `Companion` is made."""
