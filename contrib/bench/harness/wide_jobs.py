"""The jobs of `wide`. Each uses one feature, as often as its payload says."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

from pydantic import SecretStr

from queuety import Batch, Inject, child, current, emit, job, results, wait_for

log = logging.getLogger(__name__)


@job
def plain(n: int) -> int:
    return n


@job
def secret(n: int, token: SecretStr) -> None:
    pass


@job(sequence_by="n")
def sequenced(n: int) -> None:
    pass


@job(group_by="n")
def grouped(n: int) -> None:
    pass


@job
async def awaited(n: int) -> int:
    return n


def _session() -> Iterator[str]:
    yield "session"


@job
def injected(session: Annotated[str, Inject(_session)], n: int) -> int:
    return n


@job
def sums() -> Any:
    return sum(results())


@job
def children(count: int) -> int:
    member = partial(current().app.prepare, queue=current().queue)
    return sum(child(f"child {n}", member(plain.job(n))) for n in range(count))


@job
def child_batch(count: int) -> None:
    member = partial(current().app.prepare, queue=current().queue)
    child("batch", Batch(member(plain.job(n)) for n in range(count)))


@job
def signalled(n: int) -> Any:
    return wait_for("go")


@job
def emits(count: int) -> None:
    for n in range(count):
        emit({"n": n})


@job
def logs(count: int) -> None:
    for n in range(count):
        log.info("Line %d", n)


@job
def progresses(count: int) -> None:
    for n in range(count):
        current().progress(n / count, "Working")
