"""What a test is given."""

import contextlib
import functools
import os
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import queuety_injection
from queuety_core import Duration, InvalidArgument, JobRecord, Queuety, as_integer, as_seconds
from queuety_pytest.matching import listing, pattern_for
from queuety_pytest.own_loop import with_jobs_on_this_loop
from queuety_pytest.simulated_worker import SCHEME, SimulatedWorker

_MOST_JOBS = 2**31 - 1


class QueuetyFixture:
    """A queue in memory. Its jobs run only in `drain` and `advance`, and its clock stands still.

    Wherever a method takes `job`, give a class, a `@job` function or a name, and in `payload` the
    fields that must match; or a job object, to match all of its fields.
    """

    max_runs = 10_000
    """Past this many runs, one `drain` or `advance` is taken to be endless, and fails the test."""

    def __init__(
        self,
        root: Path,
        *,
        config: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        plugins: Collection[object] = (),
    ) -> None:
        self._worker = SimulatedWorker()

        def build() -> Queuety:
            own = {**(settings or {}), "url": f"{SCHEME}://"}
            return Queuety(config=config, settings=own, plugins=[*plugins, self._worker])

        self.app = build()
        if self.app.settings.file is None and root != Path.cwd():
            with contextlib.chdir(root):
                self.app = build()

    def override(self, provider: Callable[..., Any], replacement: Callable[..., Any]) -> None:
        """Have this test's jobs get from `replacement` what they ask of `provider`."""
        queuety_injection.override(self.app, provider, replacement)

    # What was pushed

    def pushed(
        self, job: Any = None, payload: Mapping[str, Any] | None = None, *, queue: str | None = None
    ) -> list[JobRecord]:
        """Return the matching jobs in any state, oldest first."""
        pattern = pattern_for(self.app, job, payload, queue)
        stored = reversed(self.app.jobs(limit=_MOST_JOBS))
        return [found for found in stored if pattern.matches(self.app, found)]

    def assert_pushed(
        self,
        job: Any,
        payload: Mapping[str, Any] | None = None,
        *,
        queue: str | None = None,
        times: int = 1,
    ) -> JobRecord:
        """Fail unless exactly `times` jobs match, and return the newest."""
        __tracebackhide__ = True
        return self._expect(as_integer(times, "times"), job, payload, queue)[-1]

    def assert_not_pushed(
        self, job: Any = None, payload: Mapping[str, Any] | None = None, *, queue: str | None = None
    ) -> None:
        """Fail if any job matches. With no arguments, fail if anything was pushed."""
        __tracebackhide__ = True
        self._expect(0, job, payload, queue)

    # Running jobs, and time

    @property
    def now(self) -> datetime:
        """The queue's time, in UTC."""
        return datetime.fromtimestamp(self._worker.now, UTC)

    def drain(self, *queues: str, raise_errors: bool = False) -> list[JobRecord]:
        """Run the jobs that are due now, and those that they push, in all queues or those named.

        Returns each job that was taken up, once, as its last run left it. With `raise_errors`,
        the first exception that fails an attempt is raised here too.
        """
        __tracebackhide__ = True
        return self._work(self._worker.now, queues, raise_errors)

    def advance(
        self, until: Duration | datetime, /, *queues: str, raise_errors: bool = False
    ) -> list[JobRecord]:
        """Let time pass with a worker running: `drain` now, and whenever something falls due."""
        __tracebackhide__ = True
        return self._work(self._moment(until, may_go_back=False), queues, raise_errors)

    async def drain_async(self, *queues: str, raise_errors: bool = False) -> list[JobRecord]:
        """As `drain`, but the jobs' coroutines run on the test's loop, and may use its objects."""
        __tracebackhide__ = True
        return await self.advance_async(0, *queues, raise_errors=raise_errors)

    async def advance_async(
        self, until: Duration | datetime, /, *queues: str, raise_errors: bool = False
    ) -> list[JobRecord]:
        """As `advance`, but the jobs' coroutines run on the test's loop."""
        __tracebackhide__ = True
        end = self._moment(until, may_go_back=False)
        work = functools.partial(self._work, end, queues, raise_errors)
        return await with_jobs_on_this_loop(work)

    def jump(self, to: Duration | datetime, /) -> None:
        """Move the clock with no worker running. Until the queue is used, it may go back too."""
        unused = not self._worker.has_started and not self.app.jobs(limit=1)
        self._worker.now = self._moment(to, may_go_back=unused)

    def _expect(
        self, times: int, job: Any, payload: Mapping[str, Any] | None, queue: str | None
    ) -> list[JobRecord]:
        __tracebackhide__ = True
        found = self.pushed(job, payload, queue=queue)
        if len(found) != times:
            raise AssertionError(
                f"Expected {times} of {pattern_for(self.app, job, payload, queue)}, "
                f"but found {len(found)}. {listing(self.pushed())}"
            )
        return found

    def _work(
        self,
        end: float,
        queues: Sequence[str],
        raise_errors: bool,
        unwanted: threading.Event | None = None,
    ) -> list[JobRecord]:
        __tracebackhide__ = True
        jobs: dict[int, JobRecord] = {}
        runs = Counter[str]()
        for job, error in self._worker.work_until(self.app, end, queues):
            jobs[job.id] = job
            runs[job.name] += 1
            if error and raise_errors:
                raise error
            if unwanted and unwanted.is_set():
                break
            if runs.total() > self.max_runs:
                busiest = runs.most_common()[0][0]
                raise AssertionError(
                    f"Gave up after {self.max_runs} runs, most of them of {busiest}. "
                    "If that many are meant, raise queuety.max_runs."
                )
        return list(jobs.values())

    def _moment(self, when: Duration | datetime, *, may_go_back: bool) -> float:
        if not isinstance(when, datetime):
            return self._worker.now + as_seconds(when, "The time to pass")
        if when.utcoffset() is None:
            raise InvalidArgument(f"{when} has no time zone. Give it one, such as tzinfo=UTC.")
        if when < self.now and not may_go_back:
            raise InvalidArgument(
                f"The clock shows {self.now} and cannot go back to {when}. To start earlier, "
                "call jump() before anything is pushed or run."
            )
        return when.timestamp()
