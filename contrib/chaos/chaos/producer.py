"""Pushes jobs of each kind, and remembers what Queuety confirmed."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import sqlalchemy as sa

from chaos import effects, jobs
from chaos.plan import BURST, LOCKS, MOST_COST, WORKERS, Plan
from queuety_core import DatabaseUnavailable, Queuety
from queuety_flows import Batch

_DEBOUNCE = 0.04
_NUMBERS_APART = 1 + jobs.CHILDREN


@dataclass
class Pushes:
    """What all the producers were told, by the jobs' numbers."""

    confirmed: list[int] = field(default_factory=list)
    rolled_back: list[int] = field(default_factory=list)
    newest: dict[int, int] = field(default_factory=dict)
    """The last confirmed push of each debounced family."""


class Producer:
    """Any thread may use one, inside `with app`."""

    _numbers = itertools.count(_NUMBERS_APART, _NUMBERS_APART)

    def __init__(
        self, plan: Plan, app: Queuety, own_url: str, pushes: Pushes, stop: threading.Event
    ) -> None:
        self._plan, self._app, self._own_url = plan, app, own_url
        self._pushes, self._stop = pushes, stop

    def follow(self, bursts: Sequence[tuple[float, str]], elapsed: Callable[[], float]) -> None:
        chance = random.Random(f"{self._plan.seed} {bursts[0]}")
        with self._app:
            for due, kind in bursts:
                while (early := due - elapsed()) > 0:
                    if self._stop.wait(max(early, 0.02)):
                        return
                self._insist(lambda: self._push_burst(kind, chance))  # noqa: B023

    def probe(self) -> None:
        """Probes pile up while a worker is cut off, and a new one would wait behind them all.

        That wait would count as the worker's being slow to resume. So the newest goes first.
        """
        priority = 0
        while not self._stop.wait(0.3):
            priority += 1
            for place in range(len(WORKERS)):
                self._insist(lambda: self._push_probe(place, priority))  # noqa: B023

    def push_vandal(self, damage: int) -> None:
        """The plain jobs behind it are likely to share its process."""
        self._insist(lambda: self._push([jobs.Vandal(n=self._n(), damage=damage), *self._plain()]))

    def push_worker_killer(self) -> None:
        self._insist(lambda: self._push([*self._plain(), jobs.WorkerKiller(n=self._n())]))

    def push_slowly(self, meanwhile: Callable[[], object]) -> None:
        """Keep a transaction open that has pushed, and has locked a debounced job."""
        self._insist(lambda: self._push_in_long_transaction(meanwhile))

    def _insist(self, push: Callable[[], Iterable[jobs.Plain]]) -> None:
        while not self._stop.is_set():
            try:
                self._pushes.confirmed += [job.n for job in push()]
                return
            except (DatabaseUnavailable, sa.exc.OperationalError):
                # It may have been stored all the same, so the next try has new numbers.
                self._stop.wait(0.2)

    def _n(self) -> int:
        return next(self._numbers)

    def _plain(self) -> list[jobs.Plain]:
        return [jobs.Plain(n=self._n()) for _ in range(BURST)]

    def _push(self, burst: Sequence[jobs.Plain]) -> Sequence[jobs.Plain]:
        self._app.push_many(burst)
        return burst

    def _push_probe(self, place: int, priority: int) -> Sequence[jobs.Plain]:
        probes = [jobs.Probe(n=self._n())]
        self._app.push_many(probes, queue=probe_queue(place), priority=priority)
        return probes

    def _push_burst(self, kind: str, chance: random.Random) -> Sequence[jobs.Plain]:
        match kind:
            case "plain":
                return self._push(self._plain())
            case "hostile":
                return self._push([jobs.Crash(n=self._n()), jobs.Hang(n=self._n())])
            case "batched":
                return self._push_batch(chance)
            case "committing":
                return self._push_in_transactions()
            case "capped":
                return self._push_tenants()
            case "debounced":
                return self._push_debounced(chance)
            case "expiring":
                return self._push_expiring(chance)
            case "parents":
                numbers = [self._n() for _ in range(BURST // _NUMBERS_APART)]
                return self._push(
                    [jobs.Parent(n=n, family=n, abandons=n == numbers[0]) for n in numbers]
                )
        first, *rest = (self._job(kind, chance) for _ in range(BURST))
        self._app.push(first)
        return [first, *self._push(rest)]

    def _job(self, kind: str, chance: random.Random) -> jobs.Plain:
        n = self._n()
        match kind:
            case "failing" if chance.random() < 0.2:
                return jobs.Doomed(n=n)
            case "failing":
                return jobs.Flaky(n=n, failures=chance.randint(1, 2))
            case "locked":
                return jobs.Locked(n=n, key=chance.choice([*LOCKS]))
            case "limited":
                return jobs.Limited(n=n, rate=self._plan.rate)
            case "costly":
                cost = chance.randint(1, MOST_COST)
                return jobs.Costly(n=n, budget=self._plan.budget, cost=cost)
            case "emitting":
                return jobs.Emitting(n=n)
            case _:
                return jobs.Async(n=n)

    def _push_batch(self, chance: random.Random) -> Sequence[jobs.Plain]:
        family = self._n()
        last = jobs.Doomed if chance.random() < 0.3 else jobs.Plain
        kinds = [*[jobs.Plain] * (BURST - 1), last]
        members = [kind(n=self._n(), family=family) for kind in kinds]
        then, catch, always = (
            jobs.Callback(n=self._n(), family=family, role=role)
            for role in ("then", "catch", "always")
        )
        Batch(members, then=then, catch=catch, always=always).dispatch()
        return members

    def _push_in_transactions(self) -> Sequence[jobs.Plain]:
        dropped, *kept = (jobs.Committing(n=self._n()) for _ in range(BURST + 1))
        with effects.engine(self._own_url).connect() as connection:
            self._pushes.rolled_back.append(dropped.n)
            self._app.push(dropped, connection=connection)
            connection.rollback()
            self._app.push_many(kept, connection=connection)
            connection.commit()
        return kept

    def _push_in_long_transaction(self, meanwhile: Callable[[], object]) -> Sequence[jobs.Plain]:
        family, burst = self._n(), self._plain()
        self._pushes.newest[family] = self._debounce(family, 0)
        with effects.engine(self._own_url).begin() as connection:
            self._app.push_many(burst, connection=connection)
            newest = self._debounce(family, 0, connection)
            meanwhile()
        self._pushes.newest[family] = newest
        return burst

    def _push_tenants(self) -> Sequence[jobs.Plain]:
        """Two large tenants, and behind them a small one that should not have to wait."""
        family, large = self._n(), BURST // 2
        tenants = [f"{family} {name}" for name in ["slow"] * large + ["quick"] * large + ["small"]]
        return self._push(
            [jobs.Capped(n=self._n(), family=family, tenant=tenant) for tenant in tenants]
        )

    def _push_debounced(self, chance: random.Random) -> Sequence[jobs.Plain]:
        """The pauses make some pushes replace a payload, and some meet a running job."""
        family = self._n()
        for _ in range(6):
            self._pushes.newest[family] = self._debounce(family, _DEBOUNCE)
            time.sleep(chance.uniform(0, 2 * _DEBOUNCE))
        return self._push(self._plain())  # The others may come to a single job.

    def _debounce(self, family: int, seconds: float, connection: object = None) -> int:
        job = jobs.Debounced(n=self._n(), family=family, not_before=time.time() + seconds)
        self._app.push(job, unique=f"family {family}", debounce=seconds, connection=connection)
        return job.n

    def _push_expiring(self, chance: random.Random) -> Sequence[jobs.Plain]:
        """Some have plenty of time, some race, some are too late, and some have no worker."""
        pushed: list[jobs.Plain] = []
        fates = [3600, chance.uniform(0, 0.1), chance.uniform(0.1, 0.5), -1, 0.3]
        for seconds, queue in zip(fates, ["default"] * 4 + [jobs.UNSERVED_QUEUE], strict=True):
            deadline = time.time() + seconds
            share = range(BURST // len(fates))
            burst = [jobs.Expiring(n=self._n(), deadline=deadline) for _ in share]
            self._app.push_many(burst, queue=queue, expires=datetime.fromtimestamp(deadline, UTC))
            pushed += burst
        return pushed


def probe_queue(place: int) -> str:
    return f"probe-{place}"
