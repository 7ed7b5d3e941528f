"""The methods of an app whose work is a plugin's."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

from queuety_core.base.arguments import Duration
from queuety_core.base.provided import provided
from queuety_core.model.records import JobRecord, LimitInfo

if TYPE_CHECKING:
    from queuety_stubs.names import Filters, GroupInfo, JobId, QueueInfo, Stats, WorkerInfo

T = TypeVar("T")
OnProgress = Callable[[int, int], None]


class Declared:
    """The base of `Queuety`."""

    @provided("Queuety.process_next")
    def process_next(self, queue: str = "default") -> JobRecord | None:
        """Run one due job in this process, and return it as it is afterwards."""

    @overload
    def result(self, id: JobId[T], timeout: Duration | None = None) -> T: ...
    @overload
    def result(self, id: int, timeout: Duration | None = None) -> Any: ...
    @provided("Queuety.result")
    def result(self, id: int, timeout: Duration | None = None) -> Any:
        """Wait for a job, and return what it returned. Raises `JobNotDone` for another ending."""

    @provided("Queuety.wait")
    def wait(self, id: int, timeout: Duration | None = None) -> JobRecord:
        """Return a job once it has ended, or raise `TimeoutError`."""

    @provided("Queuety.limits")
    def limits(self, limit: int = 100) -> list[LimitInfo]:
        """Describe the locks and rate limits that have slots in use or jobs waiting."""

    @provided("Queuety.jobs")
    def jobs(
        self, *, limit: int = 100, before: int | None = None, **filters: Unpack[Filters]
    ) -> list[JobRecord]:
        """Return the matching jobs, newest first. For the next page, give `before` the last id."""

    @provided("Queuety.stats")
    def stats(self, queue: str | None = None) -> Stats:
        """Count the jobs in each state, in one queue or in all."""

    @provided("Queuety.queues")
    def queues(self) -> list[QueueInfo]:
        """Describe each queue that has jobs, has a worker or is paused."""

    @provided("Queuety.workers")
    def workers(self) -> list[WorkerInfo]:
        """Describe the workers that are alive."""

    @provided("Queuety.groups")
    def groups(self, queue: str = "default", limit: int = 100) -> list[GroupInfo]:
        """Describe a queue's groups that have ready or running jobs, the busiest first."""

    @provided("Queuety.why")
    def why(self, id: int) -> str:
        """Say what a job is waiting for."""

    @provided("Queuety.retry_many")
    def retry_many(
        self,
        *,
        all: bool = False,
        spread: Duration = 0,
        dry_run: bool = False,
        on_progress: OnProgress | None = None,
        **filters: Unpack[Filters],
    ) -> int:
        """Retry the matching jobs, evenly over `spread` seconds, and return how many.

        Without `state` or `ids`, it takes only failed jobs. Like the next two methods, it needs
        `all=True` to go on with no filter, or with one that is None or empty.
        """

    @provided("Queuety.cancel_many")
    def cancel_many(
        self,
        *,
        all: bool = False,
        dry_run: bool = False,
        on_progress: OnProgress | None = None,
        **filters: Unpack[Filters],
    ) -> int:
        """Cancel the matching jobs that have not ended, and return how many."""

    @provided("Queuety.delete_many")
    def delete_many(
        self,
        *,
        all: bool = False,
        dry_run: bool = False,
        on_progress: OnProgress | None = None,
        **filters: Unpack[Filters],
    ) -> int:
        """Delete the matching jobs that are not running, and return how many."""
