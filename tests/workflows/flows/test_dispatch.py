"""Storing a flow: all or none, once for a key, with the caller's data, and from asyncio."""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from queuety_core import (
    InvalidArgument,
    InvalidState,
    PayloadError,
    Queuety,
    QueuetyError,
    current,
    job,
)
from queuety_flows import Batch, Chain, Graph, flow_jobs, get_flow, list_flows, retry_flow
from support.flow_jobs import Read, Step, callbacks, drain, failing, step, steps


def test_a_bad_member_or_callback_stores_nothing(memory):
    with pytest.raises(PayloadError, match="label"):
        Chain(step("a"), Batch([Step(label=object())])).dispatch()

    assert (memory.jobs(), memory.scan("flows:")) == ([], {})


def test_a_flow_fits_if_its_jobs_do():
    label, graph = '"' * 40, Graph()
    graph.add(step("last"), after=[graph.add(step("a")) for _ in range(50)])
    with Queuety("memory://", settings={"max_payload_bytes": 100}) as app:
        Chain(graph, then=step(label)).dispatch()
        assert drain(app) == [*["a"] * 50, "last", label]


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: Chain(steps("ab")).dispatch(), r"Chain\(\*jobs\)"),
        (lambda: Chain(step("a"), None).dispatch(), "not a NoneType"),
        (lambda: Chain(object()).dispatch(), "object"),
        (lambda: Batch(step("a")), "takes a list"),
        (lambda: Batch([], then=Chain()), "then must be one job"),
        (lambda: Batch([], name="a\nb"), "control characters"),
        (lambda: Batch([]).dispatch(uniqe=True), 'Did you mean "unique"'),
        (lambda: Batch([]).dispatch(unique=7), "unique must be"),
        (lambda: Chain(step("a")).dispatch(meta={"flow": "checkout"}), "Use another key"),
        (lambda: Graph().add(step("b"), after=[Graph().add(step("a"))]), "same graph"),
        (lambda: Graph().add(step("b"), after=[step("a")]), "same graph"),
        (lambda: Batch([step("a")] * 250_001).dispatch(), "at most 250,000 members"),
        (lambda: Batch(itertools.repeat(step("a"))), "at most 250,000 members"),
    ],
)
def test_a_mistake_is_refused_with_advice(memory, make, advice):
    with pytest.raises(QueuetyError, match=advice):
        make()
    assert memory.jobs() == []


def test_no_flow_is_dispatched_while_the_plugin_is_disabled():
    app = Queuety("memory://", settings={"disable_plugins": ["flows"]})
    with pytest.raises(QueuetyError, match='"flows" is disabled'):
        Chain(step("a")).dispatch(app=app)


def test_nesting_stops_at_its_limit(memory):
    flow = step("a")
    for _ in range(100):
        flow = Chain(flow)
    id = flow.dispatch()
    drain(memory)
    assert get_flow(memory, id).state == "done"

    graph = Graph()
    graph.add(graph)
    for too_deep in (Chain(flow), graph):
        with pytest.raises(InvalidArgument, match="at most 100 deep"):
            too_deep.dispatch()


def test_options_reach_every_job_but_one_prepared_with_its_own(memory):
    own = memory.prepare("flows.Step", {"label": "own"}, priority=9, meta={"mine": True})
    id = Chain(step("a"), own, then=step("then")).dispatch(priority=3, meta={"tenant": 4})
    drain(memory)

    then, own, a = memory.jobs()
    assert [each.priority for each in (a, own, then)] == [3, 9, 3]
    assert (a.meta["tenant"], then.meta["tenant"], own.meta["mine"]) == (4, 4, True)
    assert {each.meta["flow"] for each in (a, own, then)} == {id}


def test_only_a_member_that_waits_for_nothing_can_be_delayed(memory):
    late = memory.prepare(step("late"), delay=60)
    with pytest.raises(InvalidArgument, match="cannot also have a delay"):
        Chain(step("a"), late).dispatch()

    Batch([late]).dispatch()
    Batch([], then=late).dispatch()
    assert (drain(memory), memory.stats().pending) == ([], 2)


def test_a_unique_flow_holds_its_key_until_it_ends(app):
    first = Chain(*steps("ab")).dispatch(unique="import")
    app.process_next()
    assert Batch(steps("xy")).dispatch(unique="import") == first
    assert drain(app) == ["a", "b"]

    assert Batch(steps("xy")).dispatch(unique="import") != first


def test_unique_true_tells_flows_apart_by_shape_jobs_and_callbacks(memory):
    def dispatch_all():
        linked, loose = Graph(), Graph()
        linked.add(step("b"), after=linked.add(step("a")))
        loose.add(step("a")), loose.add(step("b"))
        flows = [linked, loose, Chain(*steps("ab")), Chain(*steps("ba")), Batch(steps("ab"))]
        flows += [Batch(steps("ab"), then=step("c")), Batch(steps("ab"), catch=step("c"))]
        return [flow.dispatch(unique=True) for flow in flows]

    first = dispatch_all()
    assert len(set(first)) == 7
    assert dispatch_all() == first


@job(name="flows.greet")
def greet(label: str):
    pass


@pytest.mark.parametrize("own", [False, None, "key"])
def test_a_members_own_unique_does_not_hide_its_payload_from_the_flows_key(memory, own):
    def dispatch(label):
        return Chain(greet.options(unique=own).job(label)).dispatch(unique=True)

    assert dispatch("a") == dispatch("a") != dispatch("b")


def test_a_flow_is_not_retried_beside_the_holder_of_its_key(memory):
    failing.add("a")
    first = Chain(step("a")).dispatch(unique="key")
    drain(memory)
    second = Chain(step("b")).dispatch(unique="key")
    with pytest.raises(InvalidState, match=f"flow {second} holds its key"):
        retry_flow(memory, first)

    drain(memory)
    retry_flow(memory, first)
    assert Chain(step("c")).dispatch(unique="key") == first


def test_dispatches_that_race_for_a_key_store_one_flow(sql_url):
    with Queuety(sql_url) as app, ThreadPoolExecutor(6) as pool:
        flow = Chain(*steps("ab"))
        found = set(pool.map(lambda _: flow.dispatch(app=app, unique="key"), range(12)))

        assert (len(found), app.stats().pending) == (1, 2)


def test_a_flow_commits_or_rolls_back_with_the_callers_transaction(sql_url):
    engine = sa.create_engine(sql_url)
    flow = Chain(*steps("ab"), **callbacks())
    with Queuety(sql_url) as app, engine.connect() as connection:
        app.stats()
        flow.dispatch(connection=connection, unique="key")
        assert list_flows(app) == []
        connection.rollback()
        assert (app.jobs(), app.scan("flows:")) == ([], {})

        flow.dispatch(connection=connection, unique="key")
        connection.commit()
        assert drain(app) == ["a", "b", "then", "always"]
    engine.dispose()


def test_a_member_that_completes_itself_moves_its_flow_in_the_same_commit(sql_url):
    engine, ready = sa.create_engine(sql_url), []

    @job(name=f"flows.complete.{engine.name}")
    def complete():
        for end in (sa.Connection.rollback, sa.Connection.commit):
            with engine.connect() as connection:
                current().complete(connection, "kept")
                end(connection)
            ready.append(current().app.stats().ready)

    with Queuety(sql_url) as app:
        id = Chain(complete.job(), Read()).dispatch()
        assert drain(app) == [["kept"]]
        assert (ready, get_flow(app, id).done) == ([0, 1], 2)
    engine.dispose()


def test_a_flow_is_dispatched_from_asyncio(sql_url):
    async def main(app):
        engine = create_async_engine(sql_url.replace("sqlite:", "sqlite+aiosqlite:"))
        alone = await Chain(step("alone")).dispatch_async()
        async with AsyncSession(engine) as session:
            await Chain(step("dropped")).dispatch_async(connection=session)
            await session.rollback()
            kept = await Chain(step("kept")).dispatch_async(connection=session)
            await session.commit()
        await engine.dispose()
        return [(await app.aio.call(flow_jobs, app, id))[0].payload for id in (alone, kept)]

    with Queuety(sql_url) as app:
        assert asyncio.run(main(app)) == [{"label": "alone"}, {"label": "kept"}]
        assert drain(app) == ["alone", "kept"]
