"""The queues that a worker serves: those that it was given, or all that its application names."""

import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from queuety_core.base.arguments import as_name
from queuety_core.model.rows import Query
from queuety_core.storage import groups, reports

if TYPE_CHECKING:
    from queuety_core.app.queuety import Queuety


class ServedQueues:
    """Only grows, since a queue that nothing names any more may still have jobs."""

    def __init__(
        self, app: "Queuety", on_more: Callable[[list[str]], None] = lambda names: None
    ) -> None:
        self._app = app
        self._on_more = on_more
        self._lock = threading.Lock()
        self.names = app.settings.worker.queues

    def add(self, named: Iterable[str]) -> None:
        with self._lock:
            if self._app.settings.worker.finds_queues and (new := set(named) - set(self.names)):
                self.names = [*self.names, *sorted(new)]
                self._on_more(self.names)

    def ask_plugins(self) -> None:
        if self._app.settings.worker.finds_queues:
            answers = self._app.plugins.hook.queuety_queues(app=self._app)
            self.add([as_name(name, "queue") for names in answers for name in names])

    def unserved(self) -> list[str]:
        """Return a warning for each queue that has jobs or settings, but no worker."""
        driver = self._app.driver
        served = {queue for worker in reports.workers(driver) for queue in worker.queues}
        pending = Query(statuses=["ready", "delayed"])
        queues = {queue for (queue,) in driver.count(pending, ["queue"])} - {*served, *self.names}
        return [
            *(f'The queue "{queue}" has jobs, but no worker.' for queue in sorted(queues)),
            *groups.unserved_tables(driver, self._app.settings, self.names),
        ]
