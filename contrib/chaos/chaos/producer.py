"""Pushes jobs of each kind, and remembers what Queuety confirmed."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime

import kombu.exceptions
import sqlalchemy as sa

from chaos import chunks, effects, jobs, task_producer
from chaos.plan import BURST, LOCKS, MOST_COST, SEQUENCES, WORKERS, Fate, Plan
from queuety_core import CommitUnknown, DatabaseUnavailable, Queuety
from queuety_flows import Batch

_DEBOUNCE = 0.04
_NUMBERS_APART = 1 + jobs.CHILDREN
_OUTAGES = (DatabaseUnavailable, sa.exc.OperationalError, kombu.exceptions.OperationalError)
_SEQUENCED_AT_ONCE = 5
_BAD_MEMBERS: list[Fate] = ["errs", "fails", "raises"]


@dataclass
class Pushes:
    """What all the producers were told, by the jobs' numbers."""

    confirmed: list[int] = field(default_factory=list)
    rolled_back: list[int] = field(default_factory=list)
    """Also those that raised an error which says that nothing was stored."""
    ids: dict[int, int] = field(default_factory=dict)
    """What each push of a crowd returned."""
    last_in_sequence: dict[str, int] = field(default_factory=dict)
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
        with self._app, ThreadPoolExecutor(max_workers=BURST) as crowd:
            for due, kind in bursts:
                while (early := due - elapsed()) > 0:
                    if self._stop.wait(max(early, 0.02)):
                        return
                if kind == "crowded":
                    list(crowd.map(self._push_in_crowd, [chance.random() for _ in range(BURST)]))
                else:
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

    def _insist(self, push: Callable[[], Iterable[int]]) -> None:
        while not self._stop.is_set():
            try:
                for n in push():
                    self._pushes.confirmed.append(n)
                return
            except _OUTAGES:
                # It may have been stored all the same, so the next try has new numbers.
                self._stop.wait(0.2)

    def _n(self) -> int:
        return next(self._numbers)

    def _plain(self) -> list[jobs.Plain]:
        return [jobs.Plain(n=self._n()) for _ in range(BURST)]

    def _push(self, burst: Sequence[jobs.Plain]) -> Iterable[int]:
        self._app.push_many(burst)
        return _numbers_of(burst)

    def _push_probe(self, place: int, priority: int) -> Iterable[int]:
        probes = [jobs.Probe(n=self._n())]
        self._app.push_many(probes, queue=probe_queue(place), priority=priority)
        return _numbers_of(probes)

    def _push_burst(self, kind: str, chance: random.Random) -> Iterable[int]:
        match kind:
            case "plain":
                return self._push(self._plain())
            case "hostile":
                return self._push_hostile()
            case "chunked":
                fates = _BAD_MEMBERS.copy()
                fates += ["succeeds"] * (BURST - len(fates))
                return self._push_members(chance.sample(fates, BURST))
            case "sequenced":
                return self._push_sequences(chance)
            case "tasks":
                return task_producer.send_tasks(self._n, chance)
            case "canvas":
                return task_producer.send_canvases(self._n, task_producer.USUAL)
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
        return [first.n, *self._push(rest)]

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

    def _push_hostile(self) -> Iterator[int]:
        yield from self._push([jobs.Crash(n=self._n()), jobs.Hang(n=self._n())])
        yield from self._push_members(["succeeds", "crashes", "succeeds"])
        yield from task_producer.send_canvases(self._n, task_producer.HOSTILE)

    def _push_batch(self, chance: random.Random) -> Iterable[int]:
        family = self._n()
        last = jobs.Doomed if chance.random() < 0.3 else jobs.Plain
        kinds = [*[jobs.Plain] * (BURST - 1), last]
        members = [kind(n=self._n(), family=family) for kind in kinds]
        then, catch, always = (
            jobs.Callback(n=self._n(), family=family, role=role)
            for role in ("then", "catch", "always")
        )
        Batch(members, then=then, catch=catch, always=always).dispatch()
        return _numbers_of(members)

    def _push_in_transactions(self) -> Iterable[int]:
        dropped, *kept = (jobs.Committing(n=self._n()) for _ in range(BURST + 1))
        with effects.engine(self._own_url).connect() as connection:
            self._pushes.rolled_back.append(dropped.n)
            self._app.push(dropped, connection=connection)
            connection.rollback()
            self._app.push_many(kept, connection=connection)
            connection.commit()
        return _numbers_of(kept)

    def _push_in_long_transaction(self, meanwhile: Callable[[], object]) -> Iterable[int]:
        family, burst = self._n(), self._plain()
        self._pushes.newest[family] = self._debounce(family, 0)
        with effects.engine(self._own_url).begin() as connection:
            self._app.push_many(burst, connection=connection)
            newest = self._debounce(family, 0, connection)
            meanwhile()
        self._pushes.newest[family] = newest
        return _numbers_of(burst)

    def _push_tenants(self) -> Iterable[int]:
        """Two large tenants, and behind them a small one that should not have to wait."""
        family, large = self._n(), BURST // 2
        tenants = [f"{family} {name}" for name in ["slow"] * large + ["quick"] * large + ["small"]]
        return self._push(
            [jobs.Capped(n=self._n(), family=family, tenant=tenant) for tenant in tenants]
        )

    def _push_debounced(self, chance: random.Random) -> Iterable[int]:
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

    def _push_expiring(self, chance: random.Random) -> Iterable[int]:
        """Some have plenty of time, some race, some are too late, and some have no worker."""
        pushed: list[jobs.Plain] = []
        fates = [3600, chance.uniform(0, 0.1), chance.uniform(0.1, 0.5), -1, 0.3]
        for seconds, queue in zip(fates, ["default"] * 4 + [jobs.UNSERVED_QUEUE], strict=True):
            deadline = time.time() + seconds
            share = range(BURST // len(fates))
            burst = [jobs.Expiring(n=self._n(), deadline=deadline) for _ in share]
            self._app.push_many(burst, queue=queue, expires=datetime.fromtimestamp(deadline, UTC))
            pushed += burst
        return _numbers_of(pushed)

    def _push_members(self, fates: Sequence[Fate]) -> Iterable[int]:
        items = [chunks.Item(self._n(), fate) for fate in fates]
        self._app.push_many([chunks.member.job(item) for item in items])
        return [item.n for item in items]

    def _push_sequences(self, chance: random.Random) -> Iterator[int]:
        """Later pushes have higher priorities, which must not count. One is in a transaction."""
        for priority in range(BURST // _SEQUENCED_AT_ONCE):
            burst, last = list[jobs.Sequenced](), self._pushes.last_in_sequence.copy()
            for _ in range(_SEQUENCED_AT_ONCE):
                burst.append(job := self._sequenced(chance, last))
                last[job.key] = job.n
            if priority == 1 and self._plan.has_sql:
                with effects.engine(self._own_url).begin() as connection:
                    self._app.push_many(burst, priority=priority, connection=connection)
            else:
                self._app.push_many(burst, priority=priority)
            self._pushes.last_in_sequence.update({job.key: job.n for job in burst})
            yield from _numbers_of(burst)

    def _sequenced(self, chance: random.Random, last: dict[str, int]) -> jobs.Sequenced:
        key = f"sequence {chance.randrange(SEQUENCES)}"
        fates: list[Fate] = ["succeeds", "errs", "fails"]
        (fate,) = chance.choices(fates, weights=[18, 1, 1])
        return jobs.Sequenced(n=self._n(), key=key, after=last.get(key), fate=fate)

    def _push_in_crowd(self, seed: float) -> None:
        self._insist(lambda: self._push_single(random.Random(seed)))

    def _push_single(self, chance: random.Random) -> Iterable[int]:
        """Most share a commit with other threads' pushes. The rest compete for sequences."""
        job: jobs.Plain = jobs.Crowded(n=self._n())
        if chance.random() < 0.1:
            job = self._sequenced(chance, self._pushes.last_in_sequence)
        try:
            self._pushes.ids[job.n] = self._app.push(job)
        except DatabaseUnavailable as error:
            if not isinstance(error, CommitUnknown):
                self._pushes.rolled_back.append(job.n)
            raise
        if isinstance(job, jobs.Sequenced):
            self._pushes.last_in_sequence[job.key] = job.n
        return [job.n]


def _numbers_of(pushed: Iterable[jobs.Plain]) -> list[int]:
    return [job.n for job in pushed]


def probe_queue(place: int) -> str:
    return f"probe-{place}"
