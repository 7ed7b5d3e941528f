"""What the checks share."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from queuety_core import Claim, Conflict, Driver, JobRow, NewJob, Query, Store

T = TypeVar("T")

TOKEN = 2**62 - 1
"""As large as a token gets. A driver that passes it through a float rounds it."""

AWKWARD = "'\"\\ %s %_ :x ? $1 {} --;\n\té€😀"
"""Text that a careless driver would quote, format or encode wrongly."""

MOMENT = 1_800_000_000.25

_NAMES = "name queue group waits_for unique_key wait_key worker error_class"
_SENTENCES = "note error progress_message"
_JSON = "payload payload_marks meta options_json result result_marks"
_TIMES = "created_at available_at lease_until started_at finished_at unfit_since"
FULL: dict[str, Any] = {
    **{name: f"{name} {AWKWARD}" for name in (*_NAMES.split(), *_SENTENCES.split())},
    **{name: f'{{"{name}":  1.10, "a": "é\\u0000\\ud800"}}' for name in _JSON.split()},
    **{name: MOMENT + index for index, name in enumerate(_TIMES.split())},
    **dict.fromkeys(["unique_until_started", "reserved", "cancelling", "begun", "alone"], True),
    "holds": '["lock"]',
    "status": "failed",
    "priority": -7,
    "max_attempts": 9,
    "attempts": 3,
    "losses": 2,
    "cost": 2**31 - 1,
    "token": TOKEN,
    "progress": 0.25,
}
"""For each column but the id, a value that is neither its default nor another column's text."""


class Checks:
    patience: float = 20
    """Seconds to wait for what must happen. Only a failing check waits this long."""

    def eventually(self, condition: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + self.patience
        while not (value := condition()):
            assert time.monotonic() < deadline, f"Nothing happened within {self.patience:g} s."
            time.sleep(0.01)
        return value


class Abort(Exception):
    """Rolls a transaction back."""


def new(payload: str = "{}", name: str = "job", **fields: Any) -> NewJob:
    return NewJob(payload, name, **fields)


def add(store: Store, **fields: Any) -> int:
    return store.insert([new(**fields)])[0]


def add_as(driver: Driver, **columns: Any) -> int:
    """Store a job with any values, as if it had already had a life."""
    fixed = {name: columns.pop(name) for name in ("name", "queue", "priority") if name in columns}
    job = add(driver, **fixed)
    if columns:
        change(driver, job, **columns)
    return job


def change(driver: Driver, job: int, **columns: Any) -> None:
    atomically(driver, lambda store: update(store, [locked(store, job)], **columns))


def update(store: Store, rows: Iterable[JobRow], **columns: Any) -> None:
    """Write the same values to jobs that the transaction has locked."""
    store.update(list(columns), [(found.id, *columns.values()) for found in rows])


def row(store: Store, job: int) -> JobRow:
    (found,) = store.select(Query(ids=[job]))
    return found


def locked(store: Store, job: int) -> JobRow:
    (found,) = store.select(Query(ids=[job]), lock="wait")
    return found


def ids(items: Iterable[JobRow | Claim]) -> list[int]:
    return [item.id for item in items]


def matching(store: Store, **conditions: Any) -> list[int]:
    return ids(store.select(Query(**{"order": "id", **conditions})))


def claim(
    driver: Driver, limit: int = 1, queue: str = "default", token: int = TOKEN
) -> list[Claim]:
    claims = driver.claim(queue, limit, token, "worker", 600)
    return [each._replace(payload=each.payload_text) for each in claims]


def atomically(driver: Driver, work: Callable[[Store], T], *, exclusive: bool = False) -> T:
    def once() -> T:
        with driver.transaction(exclusive=exclusive) as store:
            return work(store)

    return repeated(once)


def repeated(transaction: Callable[[], T]) -> T:
    """Run a transaction, and repeat it after a `Conflict` as the kernel does."""
    for _ in range(100):
        try:
            return transaction()
        except Conflict:
            time.sleep(0.005)
    raise AssertionError("A transaction met a Conflict 100 times in a row.")


def together(work: Callable[[int], T], threads: int = 4) -> list[T]:
    """Call `work` with 0, 1, 2 and so on, on threads that start at the same moment."""
    barrier = threading.Barrier(threads)

    def run(number: int) -> T:
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(run, range(threads)))
