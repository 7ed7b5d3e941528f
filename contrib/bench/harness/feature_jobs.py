"""No-op jobs that each use one feature. Other workloads do not load these plugins."""

import time
from typing import Any

from harness.jobs import Noop
from harness.stopwatch import Payload, note_start
from queuety import (
    Dispatchable,
    Middleware,
    RateLimited,
    ThrottlesExceptions,
    WithoutOverlapping,
    current,
    step,
)

GROUPS = 10_000
RETRIED = 47
LINES = [{"sku": f"sku-{n:05}", "quantity": n, "price": n * 1.25} for n in range(45)]
"""About 2 KB of JSON."""
UNSERVED = "unserved"


class BehindRateLimit(Noop, name="behind-rate-limit"):
    def middleware(self) -> list[Middleware]:
        return [RateLimited(max=1_000_000, window=60)]


class BehindCircuit(Noop, name="behind-circuit"):
    def middleware(self) -> list[Middleware]:
        return [ThrottlesExceptions(max_attempts=10, decay_minutes=5)]


class BehindOwnLock(Noop, name="behind-own-lock"):
    def middleware(self) -> list[Middleware]:
        return [WithoutOverlapping(f"account-{self.n}")]


class BehindOneLock(Noop, name="behind-one-lock"):
    def middleware(self) -> list[Middleware]:
        return [WithoutOverlapping("ledger", when_blocked="defer")]


class ThreeSteps(Noop, name="three-steps"):
    def handle(self) -> None:
        note_start(self.n)
        _take_steps(3)


class Pushing(Noop, name="pushing"):
    """Pushes a job to a queue that nobody serves."""

    def handle(self) -> None:
        note_start(self.n)
        Noop(n=self.n, to=self.to, template=self.template).dispatch(queue=UNSERVED)


class Failing(Noop, name="failing", max_attempts=1):
    def handle(self) -> None:
        note_start(self.n)
        raise RuntimeError(f"Order {self.n} was refused.")


class WithResult(Noop, name="with-result"):
    def handle(self) -> Any:
        note_start(self.n)
        return {"order": self.n, "lines": LINES}


class InGroup(Noop, name="in-group", group_by="to"):
    pass


class Unique(Noop, name="unique", unique=True):
    pass


class InSequence(Noop, name="in-sequence", sequence_by="to", backoff=0):
    """One in `RETRIED` fails its first attempt."""

    def handle(self) -> None:
        if self.n % RETRIED == 0 and current().attempt == 1:
            raise RuntimeError("Try again.")
        note_start(self.n)


class WithinQuota(Dispatchable, name="within-quota"):
    n: int
    limit: int
    window: float

    def middleware(self) -> list[Middleware]:
        return [RateLimited(self.limit, self.window)]

    def handle(self) -> None:
        note_start(self.n)


class Slow(Dispatchable, name="slow"):
    """A job too slow for a runner to deal with its lock as part of a batch."""

    locked: bool = False
    steps: int = 0

    def middleware(self) -> list[Middleware]:
        return [WithoutOverlapping("account")] if self.locked else []

    def handle(self) -> None:
        time.sleep(0.05)
        _take_steps(self.steps)


JOB_TYPES = {
    "plain": Noop,
    "rate": BehindRateLimit,
    "circuit": BehindCircuit,
    "own-lock": BehindOwnLock,
    "one-lock": BehindOneLock,
    "steps": ThreeSteps,
    "pushing": Pushing,
    "many-groups": InGroup,
    "unique": Unique,
    "failing": Failing,
    "result": WithResult,
}


def job_with(feature: str, payload: Payload) -> Noop:
    if feature == "many-groups":
        payload = payload | {"to": f"{payload['n'] % GROUPS}@example.com"}
    return JOB_TYPES[feature](**payload)


def _take_steps(count: int) -> None:
    for number in range(count):
        step(f"step-{number}", lambda: 1)
