"""Payloads as applications send them. Each has an `id`, which is its job's place in `starts`."""

import json
import random
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeAlias

from pydantic import BaseModel

from harness.trial import Trial

ORDER_LINES = 20
_WORDS = """
    account after again arrived before billing blue box broken called cancel card changed checked
    cotton customer damaged delayed delivery depot discount door driver early exchange express
    fragile from gift green invoice kitchen label large late leather left linen medium missing
    monday morning neighbour note office order paid parcel partial please porch quickly receipt
    refund replace request return sent shelf signed size small stock the today tracking urgent
    waiting warehouse weekend with wool wrapped wrong
""".split()  # noqa: SIM905
_CITIES = ("Lisbon", "Kraków", "Osaka", "Nairobi", "São Paulo", "Toronto", "Zürich", "Pune")
_EPOCH = datetime(2026, 1, 1, tzinfo=UTC)


class Line(BaseModel):
    sku: str
    quantity: int
    price: Decimal


class Order(BaseModel):
    id: int
    customer: uuid.UUID
    email: str
    placed_at: datetime
    currency: str
    coupon: str | None = None
    lines: list[Line]


Document: TypeAlias = dict[str, Any]
Value: TypeAlias = Order | Document


@dataclass(frozen=True)
class Shape:
    """A kind of payload, and how many jobs of it a trial takes at scale 1."""

    kind: str
    """The name of the job that takes it."""
    make: Callable[[random.Random], Value]
    variants: int
    """How many contents there are. Jobs share them, since making one costs more than a push."""
    batch: int
    """Jobs to a bulk push, and to a fetch where a peer has no limit in bytes."""
    single_jobs: int
    bulk_jobs: int
    drain_jobs: int

    def values(self, jobs: range) -> list[Value]:
        chance = random.Random(0)
        contents = [self.make(chance) for _ in range(min(self.variants, len(jobs)))]
        return [_numbered(contents[n % len(contents)], n) for n in jobs]

    def batches(self, jobs: range) -> list[list[Value]]:
        values = self.values(jobs)
        return [values[start : start + self.batch] for start in range(0, len(values), self.batch)]


def shape_of(trial: Trial) -> Shape:
    return SHAPES[trial.case.partition("/")[0]]


def json_form(value: Value) -> Document:
    """The value for a peer that encodes its arguments itself."""
    return value.model_dump(mode="json") if isinstance(value, Order) else value


def _numbered(value: Value, n: int) -> Value:
    return value.model_copy(update={"id": n}) if isinstance(value, Order) else value | {"id": n}


def _order(chance: random.Random) -> Order:
    lines = [
        Line(
            sku=f"{chance.choice(_WORDS)[:2].upper()}-{chance.randrange(10_000):04}",
            quantity=chance.randint(1, 12),
            price=Decimal(chance.randint(99, 19_999)).scaleb(-2),
        )
        for _ in range(ORDER_LINES)
    ]
    return Order(
        id=0,
        customer=_uuid(chance),
        email=_email(chance),
        placed_at=_moment(chance),
        currency=chance.choice(["EUR", "USD", "JPY"]),
        lines=lines,
    )


def _document(chance: random.Random, size: int) -> Document:
    """A webhook's body, with as many events as come to `size` bytes of compact JSON."""
    events = []
    while size > 0:
        events.append(_event(chance))
        size -= len(json.dumps(events[-1], separators=(",", ":"), ensure_ascii=False).encode())
    return {"id": 0, "source": "shipments", "events": events}


def _event(chance: random.Random) -> Document:
    return {
        "id": str(_uuid(chance)),
        "at": _moment(chance).isoformat(),
        "status": chance.choice(["created", "packed", "shipped", "delivered", "returned"]),
        "amount": round(chance.uniform(1, 900), 2),
        "items": chance.randint(1, 40),
        "insured": chance.random() < 0.3,
        "recipient": {"email": _email(chance), "city": chance.choice(_CITIES)},
        "tags": chance.sample(_WORDS, chance.randint(0, 4)),
        "note": " ".join(chance.choices(_WORDS, k=chance.randint(0, 20))) or None,
    }


def _uuid(chance: random.Random) -> uuid.UUID:
    return uuid.UUID(int=chance.getrandbits(128), version=4)


def _email(chance: random.Random) -> str:
    return f"{chance.choice(_WORDS)}{chance.randrange(10_000)}@example.com"


def _moment(chance: random.Random) -> datetime:
    return _EPOCH + timedelta(seconds=chance.uniform(0, 30_000_000))


SHAPES = {
    "order": Shape(
        "order",
        _order,
        variants=500,
        batch=1000,
        single_jobs=1000,
        bulk_jobs=10_000,
        drain_jobs=15_000,
    ),
    "dict-10k": Shape(
        "document",
        lambda chance: _document(chance, 10_000),
        variants=100,
        batch=500,
        single_jobs=500,
        bulk_jobs=3000,
        drain_jobs=6000,
    ),
    "dict-500k": Shape(
        "document",
        lambda chance: _document(chance, 500_000),
        variants=3,
        batch=10,
        single_jobs=30,
        bulk_jobs=60,
        drain_jobs=150,
    ),
}
