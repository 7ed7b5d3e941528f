"""The jobs that use what version 0.1.0 does not have."""

import contextlib
import time

from chaos import journal
from chaos.jobs import Doomed, Plain
from chaos.plan import RATE_WINDOW
from queuety_core import Middleware, current
from queuety_durable import ChildFailed, child
from queuety_events import emit
from queuety_flows import Batch
from queuety_rate_limited import RateLimited, adjust_cost

CAPPED_QUEUE, UNSERVED_QUEUE = "capped", "unserved"
CHILDREN = 4
EVENTS = 6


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
