"""An application's jobs, which use only what version 0.1.0 has.

A wait is either short, and so long over when a dump is loaded, or lasts for `AGES`.
"""

import functools
import json
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel, Field

from queuety_core import Dispatchable, Fail, Skip, Wait, current, job
from queuety_durable import idempotency_key, sleep, step, wait_for
from queuety_flows import results
from queuety_rate_limited import RateLimited
from queuety_throttles_exceptions import ThrottlesExceptions
from queuety_without_overlapping import WithoutOverlapping

AGES = 500 * 365 * 86400


def record(event, **details):
    with open("events", "a") as file:
        file.write(json.dumps({"event": event, "job": current().id, **details}) + "\n")


def hang():
    """Last until the worker is killed, while a dump is being made."""
    while Path("hang").exists():
        time.sleep(0.01)


@job(max_attempts=2, backoff=0)
def act(what: str):
    record("act")
    if what == "raise" or (what == "raise once" and current().attempt == 1):
        raise ValueError("It went wrong: é€😀")
    if what == "fail":
        raise Fail("It cannot work.")
    if what == "skip":
        raise Skip("Not needed.")
    if what == "wait" and not current().app.read("mine:awaited"):
        raise Wait("mine:awaited", "It is waiting for a cell.")
    if what == "unstorable":
        return object()
    if what == "hang":
        hang()
    current().progress(0.5, "Halfway")
    return {"did": what}


@job(backoff=AGES)
def patient():
    if current().attempt == 1:
        raise ConnectionError("No answer.")


@job
def tick():
    record("tick", **current().meta)


class Size(Enum):
    LARGE = "large"


class Address(BaseModel):
    street: str
    floor: int | None = None
    post_code: str = Field("00100", alias="postCode")


class Contact(BaseModel):
    full_name: str = Field("", alias="fullName")
    email: str | None = None
    home_address: Address | None = Field(None, alias="homeAddress")
    others: list[Address] = []
    by_role: dict[str, Address] = {}


def contact():
    return Contact(
        homeAddress=Address(street="Töölönkatu 1", floor=None),
        others=[Address(street="A", postCode="2"), Address(street='B"\t:')],
        by_role={"billing": Address(street="C")},
    )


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
    return Parcel(to=Address(street="Töölönkatu 1", floor=None, postCode="00250"))


def counting_positions(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords) | {"positional": len(arguments)}

    return wrapper


@job
@counting_positions
def update(who: Contact, note: str = "", urgent: bool = False):
    """Say how the arguments arrived."""
    given = who.model_dump(exclude_unset=True)
    return {"given": given, "all": who.model_dump(), "note": note, "urgent": urgent}


def an_update():
    return update.job(contact(), "moved", urgent=True)


def given_of(who):
    return who.model_dump(exclude_unset=True)


class Doomed(Dispatchable):
    who: Contact

    def handle(self):
        if current().queue == "doomed":
            current().app.pause("doomed")  # So that the call of failed() stays pending.
        raise Fail("It is doomed.")

    def failed(self, error):
        run = current()
        group = getattr(run, "group", None)
        record("failed", error=str(error), given=given_of(self.who), meta=run.meta, group=group)


@job(middleware=[WithoutOverlapping("single", release_after=None, when_blocked="defer")])
def single():
    record("single", change=1)
    hang()
    time.sleep(0.02)  # Long enough for a job that ignored the lock to overlap.
    record("single", change=-1)


@job(middleware=[RateLimited(3, AGES, "rare")])
def rare():
    record("rare")


@job(middleware=[RateLimited(2, 60, "brief")])
def brief():
    record("brief")


@job(max_attempts=1, middleware=[ThrottlesExceptions(2, AGES / 60, "supplier")])
def call_supplier():
    record("call_supplier")
    raise ConnectionError("The supplier is down.")


@job
def add(number: int):
    """Add a number to the results of the jobs before this one in its flow."""
    record("add")
    earlier = results() if "flow" in current().meta else []
    return number + sum(result or 0 for result in earlier)


@job
def quote() -> tuple[Decimal, date]:
    return Decimal("1.10"), date(2030, 1, 2)


@job
def show_results():
    return repr(results())


def charge():
    record("charge")
    return {"charge": current().id, "on": date(2030, 1, 2), "lines": (1, 2)}


@job
def order(who: Contact):
    charged = step("charge", charge, undo=lambda it: record("refund", of=it, given=given_of(who)))
    if not (answer := wait_for("approved", timeout=AGES)):
        raise Fail("It was turned down.")
    step("ship", lambda: record("ship"))
    return repr([charged, answer])


@job
def nap(seconds: float):
    step("before", lambda: record("before nap"))
    sleep("nap", seconds)
    step("after", lambda: record("after nap"))


@job(backoff=60)
def pay():
    """Fail once within a step, which must get the same idempotency key on its next try."""

    def request():
        record("pay", key=idempotency_key())
        if current().attempt == 1:
            raise ConnectionError("No answer.")

    step("request", request)
