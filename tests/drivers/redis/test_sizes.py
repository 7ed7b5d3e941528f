"""Cost follows the work at hand, and no flow holds up the server for long."""

import cProfile

import pytest

from queuety_core import PARKED, InvalidArgument, Query, Queuety
from queuety_flows import Batch, Chain


def calls_in(work):
    """A count of calls stands for time, and is the same on a loaded machine."""
    with cProfile.Profile() as profile:
        work()
    return sum(entry.callcount for entry in profile.getstats())


def pruning_flows(app, count):
    for _ in range(count):
        Batch([app.prepare("shop.Job")], then=app.prepare("shop.Job")).dispatch(app=app)
    ended = [(row.id, "done", 1.0) for row in app.driver.select(Query())]
    app.driver.update(["status", "finished_at"], ended)
    return lambda tx: tx.prune(tx.store.select(Query(), lock="skip"))


def debouncing(app, count):
    jobs = [app.prepare("shop.Job", unique=f"{count}-{n}", debounce=60) for n in range(count)]
    return lambda tx: (tx.insert(jobs), tx.insert(jobs))


def finding_changed_jobs_by_key(app, count):
    keys = [f"{count}-{n}" for n in range(count)]
    ids = app.driver.insert([app.prepare("shop.Job")._replace(unique_key=key) for key in keys])

    def work(tx):
        tx.store.update(["status"], [(job, "delayed") for job in ids])
        for job, key in zip(ids, keys, strict=True):
            (row,) = tx.store.select(Query(statuses=["ready", "delayed"], unique_key=key))
            assert (row.id, row.status) == (job, "delayed")

    return work


@pytest.mark.parametrize("prepare", [pruning_flows, debouncing, finding_changed_jobs_by_key])
def test_a_transaction_costs_the_same_for_each_item_however_many_it_has(server, prepare):
    def cost(count):
        work = prepare(app, count)
        return calls_in(lambda: app.transact(work)) / count

    with Queuety(server.url) as app:
        cost(1)
        assert cost(250) < 1.1 * cost(25)


def test_parked_jobs_are_counted_by_what_they_wait_for_without_being_read(server):
    def count():
        return app.count(Query(statuses=PARKED), ["waits_for"])

    with Queuety(server.url) as app:
        job = app.prepare("shop.Job", delay=600)
        app.driver.insert([job, job.parked("key", "It waits.", waits_for="signal")] * 500)
        assert count() == {(None,): 500, ("signal",): 500}
        assert calls_in(count) < 1000


def test_a_flow_that_would_hold_up_the_server_is_refused(server):
    with Queuety(server.url) as app:
        half = Batch([app.prepare("shop.Job")] * 12_500)
        with pytest.raises(InvalidArgument, match="at most 25,000 members"):
            Chain(half, half).dispatch(app=app)
    assert server.client.dbsize() == 0


def test_the_limit_on_flows_is_a_setting(server):
    with Queuety(server.url, settings={"redis": {"max_flow_members": 2}}) as app:
        job = app.prepare("shop.Job")
        Batch([job] * 2).dispatch(app=app)
        with pytest.raises(InvalidArgument, match="at most 2 members"):
            Batch([job] * 3).dispatch(app=app)
