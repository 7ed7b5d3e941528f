"""A step's value, a signal and another job's result arrive as they were, or are refused."""

import asyncio
import dataclasses
import enum
import functools
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic
import pytest

from queuety_core import Fail, PayloadError, Queuety, job
from queuety_durable import ChildFailed, aio, child, signal, sleep, step, steps_of, wait_for
from queuety_durable.signals import parse_value
from queuety_flows import Batch, Chain, results
from support.scripted import drain, push, scripted

BERLIN = ZoneInfo("Europe/Berlin")


class Colour(enum.Enum):
    RED = "red"


class Receipt(pydantic.BaseModel):
    total: Decimal
    colour: Colour = Colour.RED


@dataclasses.dataclass
class Parcel:
    size: tuple[int, int]


RECEIPT = Receipt(total=Decimal("9.50"))


def pay(order=0) -> Receipt:
    return RECEIPT


async def pay_later(order=0) -> Receipt:
    return RECEIPT


@job
def pay_job() -> Receipt:
    return RECEIPT


@job
async def pack_job() -> list[Parcel]:
    return [Parcel((1, 2))]


@pytest.fixture
def memory():
    with Queuety("memory://") as app:
        yield app


def exactly(value):
    """Return what is equal only for values of the same types, digits and zones throughout."""
    if isinstance(value, dict):
        return type(value), [(exactly(key), exactly(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [*map(exactly, value)]
    if isinstance(value, set | frozenset):
        return type(value), sorted(map(repr, value))
    if isinstance(value, datetime):
        return value.isoformat(), getattr(value.tzinfo, "key", None)
    return type(value), repr(value)


def key_from(rng):
    return rng.choice(
        [
            rng.randrange(-(10**20), 10**20),
            "".join(rng.choices('a7"\\\t:é😀', k=rng.randrange(4))),
            Decimal(rng.randrange(-9999, 9999)).scaleb(-2),
            date(2030, 1, 1) + timedelta(rng.randrange(999)),
            UUID(int=rng.getrandbits(128)),
        ]
    )


def value_from(rng, depth=3):
    size = range(rng.randrange(4))
    match rng.randrange(6) if depth else 5:
        case 0:
            return [value_from(rng, depth - 1) for _ in size]
        case 1:
            return tuple(value_from(rng, depth - 1) for _ in size)
        case 2:
            return {key_from(rng): value_from(rng, depth - 1) for _ in size}
        case 3:
            return rng.choice([set, frozenset])(key_from(rng) for _ in size)
        case 4:
            return key_from(rng)
    moment = rng.randrange(10**9, 2 * 10**9)
    return rng.choice(
        [
            rng.choice([None, True, False, {"json": 1, "marks": {"unstored": "no"}}]),
            rng.choice([rng.uniform(-1e9, 1e9), 1.0, -0.0, float("nan"), float("-inf")]),
            datetime.fromtimestamp(moment, rng.choice([None, UTC, BERLIN])),
            time(rng.randrange(24), 30),
            timedelta(microseconds=rng.randrange(-(10**12), 10**12)),
            rng.randbytes(rng.randrange(5)),
            Path("a") / "b.txt",
        ]
    )


def arrivals(app, value):
    """Send the value by every way, and return what came by each."""
    came = {}

    def parent():
        came.setdefault("first run", step("s", lambda: value, undo=undo))
        came["signal"] = wait_for("go")
        came["child"] = child("job", scripted(lambda: value, []))
        reader = scripted(lambda: came.update(results=results()[0]) or value, [])
        [came["child flow"]] = child("flow", Chain(scripted(lambda: value, []), reader))
        came["replay"] = step("t", lambda: value)
        sleep("until the next run", 0)
        wait_for("end")
        raise Fail("To be undone.")

    def undo(given):
        came["undo"] = given

    id = push(app, parent)
    for name in ("go", "end"):
        drain(app)
        signal(app, id, name, value)
    drain(app)
    assert app.get(id).error == "Fail: To be undone."
    assert len(came) == 7
    return came


def test_generated_standard_values_arrive_as_they_were_by_every_way(memory):
    rng = random.Random(24)
    for _ in range(50):
        value = value_from(rng)
        came = arrivals(memory, value)
        assert {way: exactly(v) for way, v in came.items()} == dict.fromkeys(came, exactly(value))


def test_money_keys_and_zones_survive_on_every_driver(app):
    value = (Decimal("9.50"), {7: 3}, datetime(2030, 3, 28, 9, tzinfo=BERLIN))
    for price, stock, moment in arrivals(app, value).values():
        assert (str(price * 2), stock[7]) == ("19.00", 3)
        assert (moment + timedelta(weeks=1)).isoformat() == "2030-04-04T09:00:00+02:00"


@pytest.mark.parametrize("function", [pay, functools.partial(pay, 1)])
def test_a_step_and_its_undo_get_the_model_that_its_function_is_annotated_with(memory, function):
    came = []

    def order():
        came.append(step("pay", function, undo=came.append))
        wait_for("go")
        raise Fail("No.")

    id = push(memory, order)
    drain(memory)
    signal(memory, id, "go")
    drain(memory)

    assert came == [RECEIPT] * 3
    assert [each.model_fields_set for each in came] == [{"total"}] * 3
    assert steps_of(memory, id)[0].value == {"total": "9.50", "colour": "red"}


def test_so_do_async_steps_beside_a_signal_and_a_child(memory):
    came = []

    @job
    async def order():
        paying = aio.step("pay", functools.partial(pay_later, 1), undo=came.append)
        came.extend(await asyncio.gather(paying, aio.step("pair", lambda: (1, 2))))
        rest = [await aio.wait_for("go"), await aio.child("c", pay_job.job())]
        came.extend(rest)
        raise Fail("No.")

    signal(memory, memory.push(order.job()), "go", {7})
    drain(memory)
    assert came == [RECEIPT, (1, 2), RECEIPT, (1, 2), {7}, RECEIPT, RECEIPT]


def test_a_jobs_return_annotation_serves_its_parent_and_the_jobs_after_it(memory):
    came = []
    both = Batch([pay_job.job(), pack_job.job()])
    by_name = memory.prepare(pay_job.job())
    id = push(memory, lambda: came.append([child("a", by_name), *child("b", both)]))
    Chain(both, scripted(lambda: came.append(results()), [])).dispatch()
    drain(memory)

    assert came == [[RECEIPT, [Parcel((1, 2))]], [RECEIPT, RECEIPT, [Parcel((1, 2))]]]
    assert steps_of(memory, id)[0].value == {"total": "9.50", "colour": "red"}


def test_a_model_without_an_annotation_never_arrives_as_a_dict(memory):
    def parent(work):
        try:
            return child("c", work)
        except ChildFailed as error:
            return [error.state, str(error)]

    bare = scripted(pay, [])
    parents = [push(memory, functools.partial(parent, work)) for work in (bare, Batch([bare]))]
    stepper = push(memory, lambda: step("pay", lambda: pay(1)))
    Chain(bare, scripted(results, [])).dispatch()
    drain(memory)

    for state, message in (memory.get(id).result for id in parents):
        assert (state, 'child "c"' in message, "annotat" in message) == ("unstored", True, True)
    reader, _ = memory.jobs(state="failed")
    assert "job 4 (scripted)" in reader.error and "annotat" in reader.error
    assert 'step "pay"' in memory.get(stepper).error and "partial" in memory.get(stepper).error


def test_a_signal_that_cannot_arrive_as_it_was_is_refused_to_its_sender(memory):
    id = push(memory, lambda: wait_for("go"))
    with pytest.raises(PayloadError, match='The signal "go"'):
        signal(memory, id, "go", RECEIPT)
    assert steps_of(memory, id) == []


def test_a_signal_that_was_typed_arrives_as_that_json(memory):
    came = []
    id = push(memory, lambda: came.append(wait_for("go")))
    signal(memory, id, "go", parse_value('{"7": ["9.50", 1.0, "2030-01-02"], "marks": null}'))
    drain(memory)
    assert exactly(came) == exactly([{"7": ["9.50", 1.0, "2030-01-02"], "marks": None}])
