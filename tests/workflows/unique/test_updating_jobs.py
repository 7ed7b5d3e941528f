"""`tx.select` and `tx.update`, which debounce and expiry are built on."""

import pytest

from queuety_core import InvalidArgument, Query, current
from support.scripted import nothing, push, run


def test_a_pending_job_takes_another_payload_meta_and_time_and_keeps_the_rest(app):
    first, second = (app.push("x", {"n": n}, unique=f"key {n}", priority=3) for n in (1, 2))
    ended = run(app, nothing, queue="other").id
    newer = app.prepare("x", {"n": "\0é"}, meta={"by": "me"})

    def work(tx):
        [row] = tx.select(Query(unique_key=app.prepare("x", unique="key 1").unique_key), lock=True)
        later = {"status": "delayed", "available_at": tx.now + 60}
        contents = {"payload": newer.payload, "meta": newer.meta}
        return tx.update({row.id: contents | later, second: {"meta": newer.meta}, ended: contents})

    assert app.transact(work) == [first, second]
    jobs = [app.get(job) for job in (first, second, ended)]
    assert [job.payload.get("n") for job in jobs] == ["\0é", 2, None]
    assert [job.meta for job in jobs] == [{"by": "me"}, {"by": "me"}, {}]
    assert (app.stats().pending, app.stats().ready, jobs[0].priority) == (2, 1, 3)
    assert app.push("x", unique="key 1") == first


def test_a_running_job_keeps_its_claim_and_its_payload(app):
    def body():
        job = current().id
        app.transact(lambda tx: tx.update({job: {"meta": '{"a": 1}', "unique_key": None}}))
        with pytest.raises(InvalidArgument, match="only group, meta, options_json, unique_key"):
            app.transact(lambda tx: tx.update({job: {"payload": "{}"}}))
        return push(app, nothing, unique="key") != job

    job = run(app, body, unique="key")

    assert (job.state, job.meta, job.result) == ("done", {"a": 1}, True)


def test_an_update_cannot_end_a_job(app):
    job = push(app, nothing)

    with pytest.raises(InvalidArgument, match="status must be one of"):
        app.transact(lambda tx: tx.update({job: {"status": "done"}}))
