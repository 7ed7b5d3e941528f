import asyncio

import pytest

from queuety_core import Dispatchable, InvalidArgument, Queuety, job
from queuety_durable import sleep
from queuety_flows import Batch
from support.databases import engine_for
from support.scripted import drain, nothing, push, raising, run


class Index(Dispatchable, name="debounce.Index", debounce=5, debounce_max=12):
    version: int
    nap: float = 0

    def handle(self):
        if self.nap:
            sleep("nap", self.nap)
        return self.version


@job(name="debounce.refresh", unique=True, debounce=5)
def refresh(page: int):
    return page


def results(jobs):
    return [job.result for job in jobs if job.state == "done"]


def test_a_job_starts_after_the_last_push_with_the_newest_payload(queuety):
    first = Index(version=1).dispatch(unique="doc", meta={"by": "a"})
    assert queuety.advance(4) == []
    assert Index(version=2).dispatch(unique="doc", meta={"by": "b"}) == first

    assert queuety.advance(4.9) == []
    [done] = queuety.advance(0.1)
    assert (done.id, done.result, done.meta) == (first, 2, {"by": "b"})
    assert queuety.app.scan("unique:") == {}


def test_the_newest_payload_brings_its_own_marks_and_options(queuety):
    app = queuety.app
    for pushed in (refresh.job(1), refresh.job(page=2), refresh.job(3)):
        wanted = app.prepare(pushed, unique="page", debounce=len(app.jobs()) + 1)
        record = app.get(app.transact(lambda tx, wanted=wanted: tx.insert([wanted]))[0])
        assert record.stored_payload == (wanted.payload, wanted.payload_marks)
        assert record.options["debounce"] == wanted.options["debounce"]
    assert len(app.jobs()) == 1


def test_steady_pushes_cannot_put_a_job_off_past_debounce_max(queuety):
    start, ran = queuety.now, []
    for version in range(8):
        Index(version=version).dispatch(unique="doc")
        ran += queuety.advance(3.5)

    assert [(job.result, (job.available_at - start).total_seconds()) for job in ran] == [
        (3, 12),
        (7, 26),
    ]


def test_each_payload_is_its_own_key_under_unique_true(queuety):
    assert len({refresh.dispatch(page) for page in (1, 2, 1, 2)}) == 2
    assert results(queuety.advance(5)) == [1, 2]


def test_a_batch_stores_the_last_job_of_each_key(app):
    jobs = [app.prepare(Index(version=n), unique=f"doc {n % 2}", debounce=0) for n in range(5)]
    jobs.insert(2, app.prepare("plain", queue="other"))

    ids = app.transact(lambda tx: tx.insert(jobs))

    assert [app.get(job).payload.get("version") for job in ids] == [4, 3, None, 4, 3, 4]
    assert app.stats().pending == 3


def test_pushes_during_a_run_get_one_further_run_after_it(app):
    def body():
        later = {push(app, lambda n=n: n, unique="doc", debounce=0) for n in (1, 2, 3)}
        return len(later), app.process_next(), app.why(later.pop())

    first = run(app, body, unique="doc", unique_until="started", debounce=0)

    assert first.result[:2] == [1, None]
    assert f"waiting for job {first.id}, which has the same key" in first.result[2]
    assert app.process_next().result == 3
    assert app.process_next() is None
    assert app.scan("unique:") == {}


def test_a_job_that_has_run_in_part_keeps_its_payload_and_ends_first(queuety):
    Index(version=1, nap=100).dispatch(unique="doc")
    queuety.advance(10)
    Index(version=2).dispatch(unique="doc")

    assert queuety.advance(94) == []
    assert results(queuety.advance(1)) == [1, 2]


def test_the_further_run_still_waits_out_its_own_debounce(queuety):
    Index(version=1, nap=2).dispatch(unique="doc")
    queuety.advance(6)
    Index(version=2).dispatch(unique="doc")

    assert results(queuety.advance(4.9)) == [1]
    assert results(queuety.advance(0.1)) == [2]


@pytest.mark.parametrize("is_retried", [False, True])
def test_cancelling_the_further_run_lets_no_job_overtake_the_first(queuety, is_retried):
    Index(version=1, nap=100).dispatch(unique="doc")
    queuety.advance(5)
    second = Index(version=2).dispatch(unique="doc")
    queuety.app.cancel(second)
    if is_retried:
        queuety.app.retry(second)
    else:
        Index(version=2).dispatch(unique="doc")

    assert queuety.advance(99) == []
    assert results(queuety.advance(1)) == [1, 2]


def test_a_failed_job_can_be_retried_only_until_a_newer_one_is_pushed(app):
    old = run(app, raising(ValueError()), unique="doc", debounce=0).id
    app.retry(old)
    assert app.process_next().state == "failed"
    run(app, nothing, unique="doc", debounce=0)

    app.retry(old)

    assert app.process_next() is None
    assert app.get(old).state == "cancelled" and "newer push" in app.get(old).reason


def test_a_keys_cell_goes_with_its_job(app):
    app.delete(run(app, raising(ValueError()), unique="failed", debounce=0).id)
    app.delete(push(app, nothing, unique="pending", debounce=60))

    assert app.scan("unique:") == {}


def test_a_push_for_another_queue_takes_the_place_of_the_pending_job(queuety):
    first = Index(version=1).dispatch(unique="doc")
    for version in (2, 3):
        queuety.advance(4)
        Index(version=version).dispatch(unique="doc", queue="urgent")

    [done] = queuety.advance(4)
    assert (done.result, done.queue) == (3, "urgent")
    assert queuety.app.get(first).state == "cancelled"


def test_a_debounced_push_follows_a_running_job_that_is_not_debounced(app):
    run(app, lambda: push(app, lambda: 2, unique="doc", debounce=0), unique="doc")

    assert app.process_next().result == 2
    assert app.scan("unique:") == {}


def test_a_delay_holds_a_debounced_job_back_longer(queuety):
    Index(version=1).dispatch(unique="doc", delay=30)

    assert queuety.advance(29) == []
    assert results(queuety.advance(1)) == [1]


def test_a_push_commits_or_rolls_back_with_the_callers_transaction(sql_url):
    with Queuety(sql_url) as app, engine_for(sql_url).connect() as connection:
        job = app.push(Index(version=1), unique="doc", debounce=0)
        app.push(Index(version=2), unique="doc", debounce=0, connection=connection)
        connection.commit()
        app.push(Index(version=3), unique="doc", connection=connection)
        connection.rollback()

        assert drain(app) == 1
        assert app.get(job).result == 2


def test_async_pushes_at_once_make_one_job(app):
    async def pushes():
        return await asyncio.gather(*(app.aio.push(Index(version=n), unique="k") for n in range(8)))

    assert len(set(asyncio.run(pushes()))) == 1 == app.stats().pending


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"debounce": 5}, "needs a key"),
        ({"debounce": 5, "debounce_max": 4, "unique": "k"}, "must be at least debounce"),
        ({"debounce_max": 4, "unique": "k"}, "needs debounce too"),
        ({"debounce": -1, "unique": "k"}, "debounce must be zero or more"),
        ({"debounce": "5", "unique": "k"}, "debounce must be seconds"),
        ({"debounse": 5, "unique": "k"}, 'Did you mean "debounce"'),
    ],
)
def test_options_that_cannot_work_are_refused(queuety, options, message):
    with pytest.raises(InvalidArgument, match=message):
        push(queuety.app, nothing, **options)

    queuety.assert_not_pushed()


def test_a_flow_refuses_a_debounced_member(queuety):
    for member in (refresh.job(1), queuety.app.prepare(refresh.job(1))):
        with pytest.raises(InvalidArgument, match="flow's member"):
            Batch([member]).dispatch()

    queuety.assert_not_pushed()
