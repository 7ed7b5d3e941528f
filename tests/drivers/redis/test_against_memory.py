"""Random calls give the same answers on Redis as in memory, inside transactions and outside."""

import contextlib
import random
from typing import get_args

import pytest

from queuety_core import AttemptRow, Cell, NewJob, Query, Queuety, Status
from queuety_memory import MemoryDriver
from queuety_redis import reads

pytestmark = pytest.mark.slow

STATUSES = get_args(Status)
PARKED, LIVE, ENDED = STATUSES[1:3], STATUSES[:4], STATUSES[4:]
QUEUES, KEYS, GROUPS = ["a", "a:b", "é"], ["k", "k1", "l"], [None, "g", "h"]


class Abort(Exception):
    pass


class Pair:
    """Makes each call on both stores. Redis skips ids, so jobs are known by their names."""

    def __init__(self, seed, redis, memory):
        self.random, self.stores, self.count = random.Random(seed), (redis, memory), 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def moment(self):
        return self.pick(-1, 1, 1, 1) * self.random.uniform(0, 300)

    def body(self):
        return f'"{self.pick("", "é" * 600, "x" * 600)}{self.count}"'

    def same(self, call):
        ours, expected = map(call, self.stores)
        assert ours == expected

    def insert(self):
        jobs = []
        for _ in range(self.pick(1, 2, 6)):
            self.count += 1
            job = NewJob(self.body(), f"job {self.count}", self.pick(*QUEUES), at=self.moment())
            job = job._replace(priority=self.pick(-1, 0, 0, 7), status=self.pick(*LIVE[:3]))
            unique_key, wait_key = self.pick(None, None, None, *KEYS), self.pick(None, *KEYS)
            jobs.append(
                job._replace(group=self.pick(*GROUPS), unique_key=unique_key, wait_key=wait_key)
            )
        self.same(lambda store: [by_id(store, job).name for job in store.insert(jobs)])

    def some_name(self):
        return f"job {self.random.randint(0, self.count)}"

    def update(self):
        name, status = self.some_name(), self.pick(*STATUSES, "processing", "processing")
        columns = {"status": status, "token": 5, "available_at": self.moment()}
        columns |= {"wait_key": self.pick(None, *KEYS), "cancelling": self.pick(True, False)}
        columns |= {"waits_for": self.pick(None, *KEYS)}
        columns |= {"finished_at": self.moment() if status in ENDED else None}
        if self.pick(True, False, False):
            alone = {self.pick("group", "waits_for"): self.pick(*GROUPS)}
            columns = self.pick(alone, {"payload": self.body()})
        for store in self.stores:
            for row in store.select(Query(name=name), lock="wait", bodies=False):
                key = row.unique_key if row.status in LIVE else None
                attempt = AttemptRow(row.id, self.count, None, 1.5, 2.5, status, None, None, None)
                store.update(
                    ["unique_key", *columns], [(row.id, key, *columns.values())], [attempt]
                )

    def amend(self):
        done = {
            "status": "done",
            "finished_at": self.moment(),
            "result": self.pick(None, self.body()),
        }
        shared = self.pick(
            done, {"group": self.pick(*GROUPS)}, {"unique_key": None}, {"payload": "[]"}
        )
        token, holds = self.pick(5, 5, 6), self.pick(None, '["a"]')

        def amend(store):
            rows = store.select(Query(statuses=["processing"], order="id", limit=1))
            return [*store.amend(["holds"], [(r.id, token, holds) for r in rows], shared).values()]

        self.same(amend)

    def delete(self):
        name = self.some_name()
        for store in self.stores:
            store.delete([row.id for row in store.select(Query(name=name))])

    def wake(self):
        # Only jobs that are due, since the others would get each store's own time.
        query = Query(statuses=PARKED, wait_keys=[self.pick(*KEYS)], order="priority", limit=2)
        self.same(lambda store: store.wake(query))

    def write_cells(self):
        key = self.pick(*KEYS) + self.pick("", "a", "b")
        cell = Cell(key, self.pick(None, "1", "2"), self.pick(None, self.moment()))
        for store in self.stores:
            store.write_cells([cell])

    def read(self):
        statuses = self.pick(None, PARKED, LIVE, ENDED, *([status] for status in STATUSES))
        options = {
            "queue": self.pick(*QUEUES),
            "wait_keys": self.random.sample(KEYS, 2),
            "unique_key": self.pick(*KEYS),
            "cancelling": self.pick(True, False),
            "group": self.pick("g", "h"),
            **{name: self.moment() for name in ("available_by", "ended_since", "ended_by")},
        }
        given = dict(self.random.sample(sorted(options.items()), self.pick(0, 1, 1, 2)))
        orders = ["id", "newest", "priority", "due", *["ended"] * (statuses == ENDED)]
        given |= {"statuses": statuses, "order": self.pick(*orders), "limit": self.pick(None, 1, 4)}
        query = Query(**given)
        by = self.pick(["status", "queue"], ["minute"], ["wait_key"], ["group", "status"])
        scan = {"after": self.pick("", "k1"), "expired_by": self.pick(None, 150.0), "limit": 3}
        self.same(lambda store: [described(store, row) for row in store.select(query)])
        self.same(lambda store: store.count(query, by))
        self.same(lambda store: store.scan_cells("k", **scan))
        self.same(lambda store: sorted(store.read_cells(KEYS)))

    def step(self):
        writes = self.insert, self.update, self.update, self.amend, self.delete, self.wake
        self.pick(*writes, self.write_cells)()
        self.read()


def by_id(store, job):
    return store.select(Query(ids=[job]))[0]


def described(store, row):
    return row._replace(id=0, created_at=0), [each[1:] for each in store.history([row.id])]


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_agree(server, seed, monkeypatch):
    monkeypatch.setattr(reads, "PAGE", 3)  # So that a few jobs fill many pages.
    with Queuety(server.url) as app:
        pair = Pair(seed, app.driver, MemoryDriver())
        drivers = redis, memory = pair.stores
        for _ in range(30):
            with contextlib.suppress(Abort), redis.transaction() as a, memory.transaction() as b:
                pair.stores = a, b
                for _ in range(pair.pick(1, 3, 10)):
                    pair.step()
                if pair.pick(False, False, False, True):
                    raise Abort
            pair.stores = drivers
            for _ in range(3):
                pair.step()
            active = Query(statuses=["ready", "processing"])
            assert redis.count(active, ["group", "queue"]) == memory.count(
                active, ["group", "queue"]
            )
            pair.same(lambda store: store.count(Query(statuses=PARKED), ["waits_for", "queue"]))
            pair.same(lambda store: sorted(store.ready_queues()))
        assert len(memory.select(Query())) > 10

        redis.delete([row.id for row in redis.select(Query())])
        redis.write_cells([Cell(cell.key, None) for cell in redis.scan_cells("", limit=99)])
        assert server.client.keys() == ["queuety:state"]
