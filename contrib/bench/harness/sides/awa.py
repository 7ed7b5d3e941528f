"""awa-pg, a Rust engine with Python handlers, on its default queue storage and uvloop."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import uvloop
from awa import AsyncClient, Client  # type: ignore[import-not-found, unused-ignore]

from harness.sides.base import Side
from harness.stopwatch import Payload, note_start

DEFAULT_WORKERS = 50
# A claim takes up to 512 jobs, but no more than there are free workers. Its docs advise full
# batches before more claimers.
DRAIN_WORKERS = 1024


@dataclass
class Noop:
    n: int
    to: str
    template: str


async def noop(job: Any) -> None:
    note_start(job.args.n)


class AwaSide(Side):
    unsettled_sql = "SELECT 1 FROM awa.jobs WHERE state = 'running' LIMIT 1"

    def open(self) -> None:
        self._client = self.resources.enter_context(Client(self.trial.url))
        self._client.migrate()
        # The first worker would do this, but the backlog is pushed before one starts.
        self._client.install_queue_storage()

    def push_each(self, payloads: Iterable[Payload]) -> None:
        for payload in payloads:
            self._client.insert(Noop(**payload))

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        self._client.enqueue_many_copy([Noop(**payload) for payload in payloads])

    def work(self, *, tuned: bool) -> None:
        async def serve() -> None:
            client = AsyncClient(self.trial.url)
            client.task(Noop)(noop)
            await client.start([("default", DRAIN_WORKERS if tuned else DEFAULT_WORKERS)])
            await asyncio.Event().wait()

        uvloop.run(serve())


SIDE = AwaSide
