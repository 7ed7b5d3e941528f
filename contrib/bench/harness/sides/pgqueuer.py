"""PgQueuer on asyncpg and uvloop, with its default durable tables."""

import asyncio
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Job, Queries, QueueManager

from harness.payloads import Order, Value, shape_of
from harness.sides.base import Push, Side
from harness.stopwatch import Payload, note_start

DRAIN_BATCH = 1000
POOL = 16


async def noop(job: Job) -> None:
    note_start(json.loads(job.payload)["n"])


async def order(job: Job) -> None:
    note_start(Order.model_validate_json(job.payload).id)


async def document(job: Job) -> None:
    note_start(json.loads(job.payload)["id"])


def encoded(value: Value) -> bytes:
    return (value.model_dump_json() if isinstance(value, Order) else json.dumps(value)).encode()


class PgQueuerSide(Side):
    unsettled_sql = "SELECT 1 FROM pgqueuer LIMIT 1"

    def open(self) -> None:
        runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
        self._run = self.resources.enter_context(runner).run
        connection = self._run(asyncpg.connect(self.trial.url))
        self.resources.callback(lambda: self._run(connection.close()))
        self._queries = Queries(AsyncpgDriver(connection))
        self._run(self._queries.install())

    def push_each(self, payloads: Iterable[Payload]) -> None:
        async def push() -> None:
            for payload in payloads:
                await self._queries.enqueue("noop", json.dumps(payload).encode())

        self._run(push())

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        bodies = [json.dumps(payload).encode() for payload in payloads]
        self._run(self._queries.enqueue(["noop"] * len(bodies), bodies, [0] * len(bodies)))

    @contextmanager
    def pushers(self, count: int) -> Iterator[Push]:
        async def connect() -> asyncpg.Pool:
            return await asyncpg.create_pool(self.trial.url, min_size=POOL, max_size=POOL)

        async def push(payloads: Sequence[Payload]) -> None:
            for payload in payloads:
                await queries.enqueue("noop", json.dumps(payload).encode())

        async def push_all(lists: Sequence[Sequence[Payload]]) -> None:
            await asyncio.gather(*map(push, lists))

        pool = self._run(connect())
        queries = Queries(AsyncpgPoolDriver(pool))
        try:
            yield lambda lists: self._run(push_all(lists))
        finally:
            self._run(pool.close())

    def send_each(self, values: Iterable[Value]) -> None:
        name = shape_of(self.trial).kind

        async def push() -> None:
            for value in values:
                await self._queries.enqueue(name, encoded(value))

        self._run(push())

    def send_batch(self, values: Sequence[Value]) -> None:
        name, bodies = shape_of(self.trial).kind, [encoded(value) for value in values]
        self._run(self._queries.enqueue([name] * len(bodies), bodies, [0] * len(bodies)))

    def work(self, *, tuned: bool) -> None:
        uvloop.run(self._serve(tuned))

    async def _serve(self, tuned: bool) -> None:
        if tuned:
            driver = AsyncpgPoolDriver(await asyncpg.create_pool(self.trial.url))
        else:
            driver = AsyncpgDriver(await asyncpg.connect(self.trial.url))
        manager = QueueManager(Queries(driver))
        # Each entrypoint adds to the query that fetches jobs, so only the trial's own is there.
        if self.trial.workload == "payload_drain":
            shape = shape_of(self.trial)
            handler, batch = {"order": order, "document": document}[shape.kind], shape.batch
        else:
            handler, batch = noop, DRAIN_BATCH
        manager.entrypoint(handler.__name__)(handler)
        await (manager.run(batch_size=batch) if tuned else manager.run())


SIDE = PgQueuerSide
