"""The jobs that every version can run. Each has a number `n` of its own, and records every run."""

import asyncio
import os
import signal
import socket
import sys
import time
from typing import Any

from chaos import journal
from chaos.plan import LOCKS, RATE_WINDOW
from queuety_core import Dispatchable, JobFailed, Middleware, current
from queuety_rate_limited import RateLimited
from queuety_timeout import Timeout
from queuety_without_overlapping import WithoutOverlapping


class Plain(Dispatchable, max_attempts=50, backoff=0.2):
    n: int
    family: int | None = None
    """Shared by jobs that are judged together, such as a batch."""

    def __post_init__(self) -> None:
        self.taken = journal.taken_up()

    def handle(self) -> Any:
        with journal.recorded(self.n, self.taken) as run:
            _require_a_sound_process()
            self.work(run)
        return run.mark

    def work(self, run: journal.Run) -> None:
        pass

    def failed(self, error: JobFailed) -> None:
        journal.record_failed_hook(self.n)


class Async(Plain):
    async def handle(self) -> Any:
        with journal.recorded(self.n, self.taken) as run:
            await asyncio.sleep(0.005)
        return run.mark


class Flaky(Plain):
    failures: int

    def work(self, run: journal.Run) -> None:
        if run.attempt <= self.failures:
            raise ValueError("Not yet.")


class Doomed(Plain, max_attempts=2):
    def work(self, run: journal.Run) -> None:
        raise ValueError("Never.")


class Crash(Plain, max_attempts=2):
    def work(self, run: journal.Run) -> None:
        journal.record_end(run, "crashed")
        os._exit(9)


class Hang(Plain, max_attempts=2):
    def middleware(self) -> list[Middleware]:
        return [Timeout(seconds=0.3)]

    async def handle(self) -> Any:
        with journal.recorded(self.n, self.taken):
            await asyncio.Event().wait()


class Vandal(Plain):
    """Leaves its process in a state in which other jobs fail."""

    damage: int

    def work(self, run: journal.Run) -> None:
        if self.damage % 3 == 0:
            os.chdir("journal")
        elif self.damage % 3 == 1:
            sys.stdout.close()
        else:
            socket.setdefaulttimeout(3600)


class WorkerKiller(Plain):
    def work(self, run: journal.Run) -> None:
        if os.getppid() == run.supervisor:
            journal.record_end(run, "crashed")
            os.kill(run.supervisor, signal.SIGKILL)
        time.sleep(3600)  # A runner dies with its supervisor.


class Locked(Plain):
    key: str

    def middleware(self) -> list[Middleware]:
        # A hold that never lapses, so that only Queuety's recovery can free a dead job's lock.
        room = LOCKS[self.key]
        return [WithoutOverlapping(self.key, release_after=None, limit=room, when_blocked="defer")]

    def work(self, run: journal.Run) -> None:
        time.sleep(0.01)


class Limited(Plain):
    rate: int

    def middleware(self) -> list[Middleware]:
        return [RateLimited(max=self.rate, window=RATE_WINDOW)]


class Committing(Plain):
    """Writes a row in the transaction that ends it, so the row must appear exactly once."""

    def work(self, run: journal.Run) -> None:
        from chaos import effects

        with effects.engine(os.environ[effects.URL_VARIABLE]).begin() as connection:
            time.sleep(0.005)
            effects.add(connection, self.n)
            current().complete(connection, run.mark)


class Callback(Plain):
    role: str


class Probe(Plain):
    """Goes to a queue that only one worker serves, to show when that worker is working."""


FAIL_FOR_GOOD = (Doomed, Crash, Hang, WorkerKiller)


def _require_a_sound_process() -> None:
    if not os.path.isdir("journal") or sys.stdout.closed or socket.getdefaulttimeout():
        raise journal.Harmed
