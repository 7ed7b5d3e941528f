"""Queuety through its public surface, with its default durability, isolation and results."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

from harness import big_tables, feature_jobs, payload_jobs
from harness.jobs import Noop
from harness.payloads import Value
from harness.processes import Family, running
from harness.sides.base import Push, Side
from harness.stopwatch import Payload
from queuety_core import Queuety, Status


class QueuetySide(Side):
    unsettled_sql = "SELECT 1 FROM queuety_jobs WHERE status = 'processing' LIMIT 1"
    imports = "harness.jobs"
    """The module of jobs that workers load."""

    def open(self) -> None:
        self.app = Queuety(self.trial.url, settings={"redis": {"accept_loss": True}})
        self.resources.callback(self.app.close)
        self.app.stats()  # The first use creates the schema.

    def push_each(self, payloads: Iterable[Payload]) -> None:
        for payload in payloads:
            self.app.push(Noop(**payload))

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        self.app.push_many([Noop(**payload) for payload in payloads])

    @contextmanager
    def pushers(self, count: int) -> Iterator[Push]:
        import asyncio

        import uvloop  # As PgQueuer's side has.

        async def push(payloads: Sequence[Payload]) -> None:
            for payload in payloads:
                await self.app.aio.push(Noop(**payload))

        async def push_all(lists: Sequence[Sequence[Payload]]) -> None:
            await asyncio.gather(*map(push, lists))

        if self.trial.case == "threads":
            with ThreadPoolExecutor(count) as threads:
                yield lambda lists: [*threads.map(self.push_each, lists)]
        else:
            yield lambda lists: uvloop.run(push_all(lists))

    def push_with(self, feature: str, payloads: Sequence[Payload]) -> None:
        self.imports = feature_jobs.__name__
        self.app.push_many([feature_jobs.job_with(feature, payload) for payload in payloads])

    def send_each(self, values: Iterable[Value]) -> None:
        self.imports = payload_jobs.__name__
        for value in values:
            self.app.push(payload_jobs.job_for(value))

    def send_batch(self, values: Sequence[Value]) -> None:
        self.imports = payload_jobs.__name__
        self.app.push_many([payload_jobs.job_for(value) for value in values])

    def check_all_done(self, ending: Status = "done") -> None:
        """Jobs that failed or were skipped would pass for quick ones."""
        others = f"status <> '{ending}' AND queue <> '{feature_jobs.UNSERVED}'"
        if status := self.database.value(f"SELECT status FROM queuety_jobs WHERE {others}"):
            raise RuntimeError(f"a job was left {status}")

    def fill(self, count: int, status: Status, queue: str = "default") -> None:
        """Add jobs in a status, more quickly than pushing and running them would."""
        big_tables.fill(self.database, count, status, queue=queue)

    def quiesce(self) -> None:
        """Finish the housekeeping that a bulk load causes, so that it is not measured."""
        self.database.quiesce()

    def workers(
        self,
        processes: int | None = None,
        *,
        threads: int = 1,
        queues: Sequence[str] = (),
        retention: float | None = None,
        url: str | None = None,
    ) -> AbstractContextManager[Family]:
        """Run one supervisor with that many runners. `retention` is in seconds."""
        size = ["--processes", str(processes), "--threads", str(threads)] if processes else []
        settings = {"QUEUETY_RETENTION": f"{retention:g}"} if retention else {}
        settings["QUEUETY_URL"] = url or self.trial.url
        return self.command("work", *queues, "--quiet", *size, **settings)

    def command(self, *arguments: str, **variables: str) -> AbstractContextManager[Family]:
        """Run a `queuety` command on this trial's database for the length of a block."""
        defaults = {"QUEUETY_URL": self.trial.url, "QUEUETY_IMPORTS": json.dumps([self.imports])}
        defaults["QUEUETY_REDIS__ACCEPT_LOSS"] = "true"  # One side's server keeps no log.
        command = [sys.executable, "-m", "queuety_core", *arguments]
        return running(command, env=os.environ | defaults | variables)


SIDE = QueuetySide
