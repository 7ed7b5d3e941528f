"""An application's jobs. Like every program here, it uses only what version 0.1.0 has."""

import json
import os
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel

from queuety_core import Dispatchable, Fail, Skip, current, job
from queuety_durable import idempotency_key, sleep, step, wait_for
from queuety_flows import results
from queuety_rate_limited import RateLimited
from queuety_throttles_exceptions import ThrottlesExceptions
from queuety_without_overlapping import WithoutOverlapping

INSTALL = os.environ["INSTALL"]


def record(event, **details):
    line = {"event": event, "by": INSTALL, "job": current().id, "time": time.time(), **details}
    with open("events", "a") as file:
        file.write(json.dumps(line) + "\n")


@job(max_attempts=2, backoff=0)
def act(what: str):
    record("act")
    if what == "raise" or (what == "raise once" and current().attempt == 1):
        raise ValueError("It went wrong: é€😀")
    if what == "fail":
        raise Fail("It cannot work.")
    if what == "skip":
        raise Skip("Not needed.")
    current().progress(0.5, "Halfway")
    return {"did": what}


@job
def tick():
    record("tick", **current().meta)


class Size(Enum):
    LARGE = "large"


class Address(BaseModel):
    street: str
    floor: int | None = None
    country: str = "FI"


class Parcel(Dispatchable, unique=True):
    """Has fields that JSON lacks. Its unique key is made from their stored form."""

    id: UUID = UUID(int=7)
    sent: datetime = datetime(2030, 1, 2, 3, 4, 5, 6, UTC)
    keep_for: timedelta = timedelta(days=2, seconds=1)
    price: Decimal = Decimal("1.10")
    weight: float = float("inf")
    label: bytes = b"\x00\xff"
    size: Size = Size.LARGE
    tags: frozenset[int] = frozenset({3, 1, 2})
    to: Address | None = None

    def handle(self):
        return self == parcel()


def parcel():
    return Parcel(to=Address(street="Töölönkatu 1", floor=None))


def occupy(key):
    record(key, change=1)
    while Path("hang").exists():
        time.sleep(0.01)
    time.sleep(0.02)  # Long enough for a job that ignored the lock to overlap.
    record(key, change=-1)


@job(middleware=[WithoutOverlapping("single", when_blocked="defer")])
def single():
    occupy("single")


@job(middleware=[WithoutOverlapping("pair", limit=2)])
def pair():
    occupy("pair")


@job(middleware=[RateLimited(6, 3600, "hourly")])
def hourly():
    record("hourly")


@job(middleware=[RateLimited(4, 1, "brief")])
def brief():
    record("brief")


@job(max_attempts=1, middleware=[ThrottlesExceptions(2, 60, "supplier")])
def call_supplier():
    record("call_supplier")
    raise ConnectionError("The supplier is down.")


@job
def add(number: int):
    """Add a number to the results of the jobs before this one in its flow."""
    record("add")
    return number + sum(result or 0 for result in results())


def charge():
    record("charge")
    return {"charge": current().id}


def refund(value):
    record("refund", value=value)


@job
def order():
    charged = step("charge", charge, undo=refund)
    if not wait_for("approved", timeout=3600):
        raise Fail("It was turned down.")
    step("ship", lambda: record("ship"))
    return charged


@job
def nap(seconds: float):
    step("before", lambda: record("before nap"))
    sleep("nap", seconds)
    step("after", lambda: record("after nap"))


@job(backoff=1)
def pay():
    """Fail once within a step, which must get the same idempotency key on its next try."""

    def request():
        record("pay", key=idempotency_key())
        if current().attempt == 1:
            raise ConnectionError("No answer.")

    step("request", request)
