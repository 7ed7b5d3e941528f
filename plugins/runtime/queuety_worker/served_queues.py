"""The queues that a worker serves: those that it was given, or all that its application names."""

import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from queuety_core import LIVE, WORKER, Query, as_name, suggestion

if TYPE_CHECKING:
    from queuety_core import Queuety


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
        pending = self._app.count(Query(statuses=["ready", "delayed"]), ["queue"])
        queues = sorted({queue for (queue,) in pending} - self._served_by_any())
        warnings = [f'The queue "{queue}" has jobs, but no worker.' for queue in queues]
        return warnings + self.unserved_tables()

    def unserved_tables(self) -> list[str]:
        """Warn of each `[queue.NAME]` whose name nothing else uses, since it may be mistyped."""
        tables = self._app.settings.queue.keys() - self.names
        served = self._served_by_any() if tables else set()
        return [
            f"[queue.{name}] names a queue that has no worker and no jobs."
            + suggestion(name, served)
            for name in sorted(tables - served)
            if not self._app.select(Query(statuses=LIVE, queue=name, limit=1))
        ]

    def _served_by_any(self) -> set[str]:
        beats = self._app.scan(WORKER).values()
        return {*self.names, *(queue for beat in beats for queue in beat["queues"])}
