"""The jobs. Each has a number `n` of its own, and records every run."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
import time
from typing import Any

import psutil

from chaos import journal
from chaos.plan import LOCKS, RATE_WINDOW, Fate
from queuety_core import Dispatchable, Fail, JobFailed, Middleware, current
from queuety_durable import ChildFailed, child
from queuety_events import emit
from queuety_flows import Batch
from queuety_rate_limited import RateLimited, adjust_cost
from queuety_timeout import Timeout
from queuety_without_overlapping import WithoutOverlapping

CAPPED_QUEUE, UNSERVED_QUEUE = "capped", "unserved"
CHILDREN = 4
EVENTS = 6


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
        if psutil.pid_exists(run.supervisor):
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


class Capped(Plain, queue=CAPPED_QUEUE, group_by="tenant"):
    tenant: str

    def work(self, run: journal.Run) -> None:
        journal.record_sight(run, current().group)
        time.sleep(0.05 if self.tenant.endswith("slow") else 0.005)  # So its group fills its cap.


class Costly(Plain):
    """Overestimates its cost, and then gives the difference back."""

    budget: int
    cost: int

    def middleware(self) -> list[Middleware]:
        return [RateLimited(self.budget, RATE_WINDOW, cost=self.cost + 1)]

    def work(self, run: journal.Run) -> None:
        adjust_cost(self.cost)


class Debounced(Plain):
    """Its family shares a key, and a higher `n` is a newer payload."""

    not_before: float

    def work(self, run: journal.Run) -> None:
        time.sleep(0.05)


class Expiring(Plain):
    deadline: float


class Child(Plain):
    pass


class Abandoned(Plain, queue=UNSERVED_QUEUE):
    """A child that can end only by its parent's timeout."""


class Parent(Plain):
    """Its children have the numbers that follow its own. The last does not succeed."""

    abandons: bool

    def work(self, run: journal.Run) -> None:
        first, second, third = (Child(n=self.n + step, family=self.n) for step in (1, 2, 3))
        results = [child("job", first), *child("flow", Batch([second, third]))]
        last = (Abandoned if self.abandons else Doomed)(n=self.n + CHILDREN, family=self.n)
        with contextlib.suppress(ChildFailed):
            results.append(child("last", last, timeout=0.2 if self.abandons else None))
        journal.record_sight(run, results)


class Emitting(Plain):
    def work(self, run: journal.Run) -> None:
        for place in range(EVENTS):
            emit([*run.mark, place])
            if place == EVENTS // 2 and self.n % 3 == 0:
                current().flush()


class Crowded(Plain):
    """Is pushed by itself, while other threads push others through the same app."""


class Sequenced(Plain, sequence_by="key"):
    key: str
    after: int | None
    """A job of its key whose push was confirmed before its own began, or was the same push."""
    fate: Fate

    def work(self, run: journal.Run) -> None:
        time.sleep(0.005)
        if self.fate == "fails":
            raise Fail("Never.")
        if self.fate == "errs" and run.attempt == 1:
            raise ValueError("Not yet.")


class Probe(Plain):
    """Goes to a queue that only one worker serves, to show when that worker is working."""


FAIL_FOR_GOOD = (Doomed, Crash, Hang, WorkerKiller)


def _require_a_sound_process() -> None:
    if not os.path.isdir("journal") or sys.stdout.closed or socket.getdefaulttimeout():
        raise journal.Harmed
