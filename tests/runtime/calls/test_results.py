"""Ids that know their results, a function's options, and its callbacks."""

import asyncio
import copy
import json
import pickle
import sqlite3
from dataclasses import dataclass
from decimal import Decimal

import psycopg
import pydantic
import pymysql.converters
import pytest
import sqlalchemy as sa

from queuety import (
    Chain,
    Dispatchable,
    Fail,
    InvalidArgument,
    JobId,
    JobNotDone,
    JobNotFound,
    Queuety,
    Skip,
    child,
    job,
)


class Quote(pydantic.BaseModel):
    total: Decimal


@job
async def price(cents: int) -> Quote:
    if cents <= 0:
        raise Fail("too little") if cents else Skip("free")
    return Quote(total=Decimal(cents) / 100)


class Double(Dispatchable):
    number: int

    def handle(self):
        return self.number, self.number


def test_a_returned_model_arrives_as_the_model(app):
    first, (second,) = price.dispatch(950), app.push_many([price.job(1)])
    with pytest.raises(TimeoutError):
        first.result(timeout=0)
    app.process_next(), app.process_next()

    assert first.result(timeout=10) == app.result(int(first)) == Quote(total=Decimal("9.5"))
    assert second.result(0) == asyncio.run(app.aio.result(second)) == Quote(total=Decimal("0.01"))


def test_an_id_asks_the_app_that_pushed_it(queuety):
    other = Queuety("memory://")
    ours, theirs = Double(number=1).dispatch(), other.push(Double(number=2))
    queuety.drain(), other.process_next()
    assert (ours, ours.result(0), theirs.result(0)) == (theirs, (1, 1), (2, 2))


def test_any_other_ending_raises_and_says_why(queuety):
    failed, skipped, cancelled = price.dispatch(-1), price.dispatch(0), price.dispatch(1)
    queuety.app.cancel(cancelled)
    queuety.drain()

    for id, text in [(failed, "failed. .*too little"), (skipped, "was skipped. .*free")]:
        with pytest.raises(JobNotDone, match=f"Job {id}, .*price, {text}"):
            id.result(0)
    with pytest.raises(JobNotDone, match="was cancelled") as raised:
        asyncio.run(queuety.app.aio.result(cancelled))
    assert raised.value.record.state == "cancelled"
    with pytest.raises(JobNotFound, match="waits for your transaction"):
        queuety.app.result(0)


def test_an_id_passes_for_a_plain_int(queuety, postgres_url):
    id = price.dispatch(1)
    assert isinstance(id, JobId)
    assert pickle.dumps(pickle.loads(pickle.dumps(id))) == pickle.dumps(1)
    assert (json.dumps({id: [id]}), repr(id), copy.deepcopy([id])) == ('{"1": [1]}', "1", [1])
    assert pymysql.converters.escape_item(id, "utf8") == "1"
    assert sqlite3.connect(":memory:").execute("select ?", [id]).fetchone() == (1,)
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("select %s, %s", [id, [id]]).fetchone() == (1, [1])


@job
def carry(plain: int, loose, many: dict[int, float], known: JobId[Quote]):
    return [type(each) is int for each in (plain, loose[0], *many)], known.result(0).total, known


def test_an_id_goes_into_payloads_results_and_meta(queuety):
    id = price.dispatch(100)
    queuety.drain()
    carried = carry.options(meta={"of": id}, group=id).dispatch(id, (id,), {id: id}, id)
    queuety.drain(raise_errors=True)
    assert carried.result(0) == ([True] * 3, 1, 1)
    assert queuety.app.get(carried).meta == {"of": 1}


def test_options_reach_each_way_of_pushing(queuety):
    urgent = price.options(priority=3).options(queue="urgent", group="acme")
    ids = [
        urgent.dispatch(1),
        asyncio.run(urgent.dispatch_async(cents=1)),
        urgent.job(1).dispatch(),
        queuety.app.push(urgent.job(1)),
        queuety.app.push_many([price.job(1), urgent.job(1)], queue="bulk")[1],
        asyncio.run(Double(number=1).dispatch_async(priority=3, queue="urgent", group="acme")),
    ]
    found = {(it.priority, it.queue, it.group) for it in map(queuety.app.get, ids)}
    assert found == {(3, "urgent", "acme")}
    assert queuety.app.get(urgent.job(1).dispatch(priority=4)).priority == 4
    queuety.assert_pushed(urgent.job(1), times=7)
    with pytest.raises(InvalidArgument, match='Did you mean "delay"'):
        price.options(dely=1).dispatch(1)


@job
def parent() -> Quote:
    return child("price", price.options(queue="prices", group="own").job(200))


def test_a_flows_member_and_a_child_keep_their_options(queuety):
    Chain(price.options(queue="first").job(1), price.job(2)).dispatch(queue="rest")
    id = parent.options(group="acme").dispatch()
    queuety.drain(raise_errors=True)
    found = [(it.queue, it.group, it.state) for it in queuety.pushed(price)]
    assert found == [("first", None, "done"), ("rest", None, "done"), ("prices", "own", "done")]
    assert id.result(0).total == 2


def test_options_take_a_connection(sqlite_url):
    engine = sa.create_engine(sqlite_url)
    with Queuety(sqlite_url) as app:
        app.stats()
        for end in ("rollback", "commit"):
            with engine.connect() as connection:
                price.options(connection=connection).dispatch(len(end))
                getattr(connection, end)()
        assert [it.payload for it in app.jobs()] == [{"cents": 6}]
    engine.dispose()


class Note:
    def __init__(self, seen, text):
        self.seen, self.text = seen, text

    def handle(self, job, next):
        self.seen.append(self.text)
        next(job)


def test_middleware_and_failed_get_the_fields_that_they_name(queuety):
    seen, errors = [], []

    async def alert(error, page):
        seen.append((error.message, page))

    @job(middleware=lambda tenant: [Note(seen, tenant)], failed=alert)
    def index(page: int, tenant: str):
        raise Fail("broken")

    @job(middleware=lambda **fields: [Note(seen, fields)], failed=errors.append)
    @dataclass
    class Index:
        page: int

        def handle(self):
            raise Fail("too")

    index.dispatch(3, "acme"), queuety.app.push(Index(4))
    queuety.drain()
    assert seen == ["acme", ("broken", 3), {"page": 4}]
    assert [error.message for error in errors] == ["too"]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"middleware": lambda tenat: []}, 'Did you mean "tenant"'),
        ({"failed": lambda error, page: None}, 'takes "page", which is no field'),
        ({"failed": "alert"}, "takes a function"),
        ({"middleware": Note}, "must be a list"),
    ],
)
def test_a_callback_that_could_not_be_called_is_refused(options, problem):
    def index(tenant: str): ...

    with pytest.raises(InvalidArgument, match=problem):
        job(**options)(index)
