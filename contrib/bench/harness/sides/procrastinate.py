"""Procrastinate on its async psycopg connector and uvloop."""

import asyncio
from collections.abc import Iterable, Sequence

import uvloop
from procrastinate import App, PsycopgConnector

from harness.payloads import Document, Order, Value, json_form, shape_of
from harness.sides.base import Side
from harness.stopwatch import Payload, note_start
from harness.trial import Trial

DRAIN_CONCURRENCY = 10

app = App(connector=PsycopgConnector(conninfo=Trial.current().url))


@app.task(name="noop")
async def noop(n: int, to: str, template: str) -> None:
    note_start(n)


@app.task(name="order")
async def order(value: Document) -> None:
    note_start(Order.model_validate(value).id)


@app.task(name="document")
async def document(value: Document) -> None:
    note_start(value["id"])


class ProcrastinateSide(Side):
    unsettled_sql = "SELECT 1 FROM procrastinate_jobs WHERE status = 'doing' LIMIT 1"

    def open(self) -> None:
        runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
        self._run = self.resources.enter_context(runner).run
        self._run(app.connector.open_async())
        self.resources.callback(lambda: self._run(app.close_async()))
        self._run(app.schema_manager.apply_schema_async())

    def push_each(self, payloads: Iterable[Payload]) -> None:
        async def push() -> None:
            for payload in payloads:
                await noop.defer_async(**payload)

        self._run(push())

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        self._run(noop.batch_defer_async(*payloads))

    def push_with(self, feature: str, payloads: Sequence[Payload]) -> None:
        async def push() -> None:
            # A batch takes one lock for all its jobs.
            for payload in payloads:
                await noop.configure(lock=f"account-{payload['n']}").defer_async(**payload)

        self._run(push())

    def send_each(self, values: Iterable[Value]) -> None:
        task = app.tasks[shape_of(self.trial).kind]

        async def push() -> None:
            for value in values:
                await task.defer_async(value=json_form(value))

        self._run(push())

    def send_batch(self, values: Sequence[Value]) -> None:
        task = app.tasks[shape_of(self.trial).kind]
        self._run(task.batch_defer_async(*({"value": json_form(value)} for value in values)))

    def work(self, *, tuned: bool) -> None:
        async def serve() -> None:
            async with app.open_async():
                await app.run_worker_async(concurrency=DRAIN_CONCURRENCY if tuned else 1)

        uvloop.run(serve())


SIDE = ProcrastinateSide
