"""Leaves a database as a busy application does when its machine fails. Prints the ids, by role."""

import contextlib
import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import jobs
from jobs import AGES, act, add, an_update, contact

from queuety_core import Queuety
from queuety_durable import signal
from queuety_flows import Batch, Chain, Graph
from queuety_schedule import run_now

IS_0_2 = Path("more_jobs.py").exists()
if IS_0_2:
    import more_jobs
    from more_jobs import describe

    from queuety_schedule import pause_schedule, set_schedule

FAR_OFF = datetime(2500, 1, 1, tzinfo=UTC)
GROUP = {"group": "tenant é"} if IS_0_2 else {}
OPTIONS = {"expires": FAR_OFF, **GROUP} if IS_0_2 else {}

app = Queuety()
app.set_default()
ids = {}


def drain():
    while app.process_next():
        pass


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "The worker did not get there."
        time.sleep(0.02)


@contextlib.contextmanager
def doomed_worker(*queues, threads):
    command = [sys.executable, "-m", "queuety_core", "work", *queues]
    # No worker may find that the lease of the one before it has run out.
    variables = os.environ | {
        "QUEUETY_WORKER__THREADS": str(threads),
        "QUEUETY_WORKER__LEASE": "600",
    }
    with subprocess.Popen(command, env=variables, stdout=sys.stderr, process_group=0) as worker:
        try:
            yield worker
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(worker.pid, 9)


def later(job):
    """Put a flow's member in a queue that nothing here serves."""
    return app.prepare(job, queue="later")


def store_plain_jobs():
    for what in ("return", "raise", "raise once", "fail", "skip", "wait", "unstorable"):
        ids[what] = app.push(act.job(what), meta={"trace": what}, **OPTIONS)
    ids["cancelled"] = app.push(act.job("cancelled"))
    app.cancel(ids["cancelled"])
    ids["delayed"] = app.push(act.job("delayed"), delay=AGES)
    ids["due"] = app.push(act.job("due"), delay=3600)
    ids["patient"] = app.push(jobs.patient.job())
    ids["unique"] = app.push(act.job("unique"), queue="later", priority=5, unique="key")
    ids["parcel"] = app.push(jobs.parcel(), queue="later")
    ids["update done"] = app.push(an_update())
    ids["update"] = app.push(an_update(), queue="later", **OPTIONS)
    ids["unknown"] = app.push("elsewhere.job", {"n": 1})
    unfit = app.prepare(act.job(""), queue="unfit")._replace(payload="{}")
    [ids["unfit"]] = app.transact(lambda tx: tx.insert([unfit]))
    app.process_next("unfit")
    app.pause("paused")
    ids["paused"] = app.push(act.job("paused"), queue="paused")
    ids["millennial"] = run_now(app, "millennial")
    app.transact(lambda tx: tx.set("mine:kept", {"list": [1, 2.5, None]}))
    app.transact(lambda tx: tx.set("mine:expiring", "later", expires_in=AGES))


def store_failures():
    """One job's `failed()` has been called, and the other's call is pending."""
    for role, queue in (("mourned", "default"), ("doomed", "doomed")):
        doomed = jobs.Doomed(who=contact())
        ids[role] = app.push(doomed, queue=queue, meta={"trace": "t"}, **OPTIONS)
    app.process_next("doomed")
    app.resume("doomed")


def store_flows():
    ids["chain"] = Chain(add.job(1), later(add.job(2)), add.job(4)).dispatch(unique="chain")
    members = [add.job(1), later(add.job(2))]
    ids["batch"] = Batch(members, then=add.job(10), always=add.job(20)).dispatch()
    members = [act.job("fail"), later(add.job(2))]
    ids["failing batch"] = Batch(members, then=add.job(10), catch=add.job(30)).dispatch()
    graph = Graph(name="Diamond", then=add.job(0))
    start = graph.add(add.job(1))
    left = graph.add(Batch([add.job(2), later(add.job(4))]), after=start)
    graph.add(add.job(100), after=[left, graph.add(add.job(8), after=start)])
    ids["graph"] = graph.dispatch()
    then = app.prepare(an_update(), meta={"trace": "t"}, **OPTIONS)
    ids["quoted"] = Chain(jobs.quote.job(), later(jobs.show_results.job()), then=then).dispatch()
    ids["unstored"] = Chain(act.job("unstorable"), later(jobs.show_results.job())).dispatch()


def store_limits():
    ids["rare"] = app.push_many([jobs.rare.job()] * 4)
    ids["supplier"] = app.push_many([jobs.call_supplier.job()] * 2)


def store_waiting_orders():
    for role in ("to approve", "to turn down", "approved", "owed an undo"):
        ids[role] = app.push(jobs.order.job(contact()), meta={"trace": role}, **GROUP)
    ids["long nap"] = app.push(jobs.nap.job(AGES))


def store_what_0_2_added():
    ids["grouped"] = [
        app.push(describe.job("grouped"), queue="later", group=group, meta={"trace": "t"})
        for group in ("a", "a", "tenant é")
    ]
    ids["expired"] = app.push(describe.job("expired"), queue="unserved", expires=3600)
    ids["lasting"] = app.push(describe.job("lasting"), queue="later", expires=FAR_OFF)
    for text in ("first", "last"):
        ids["debounced"] = app.push(describe.job(text), unique="soon", debounce=3600, **GROUP)
        ids["put off"] = app.push(describe.job(text), unique="put off", debounce=AGES)
    ids["asks"] = app.push_many([more_jobs.Ask(tokens=tokens) for tokens in (7, 8)])
    ids["shut out"] = app.push(more_jobs.shut_out.job())
    ids["talk"] = app.push(more_jobs.talk.job())
    kinds = ("done", "pending", "flow", "unstored")
    ids["parents"] = {kind: app.push(more_jobs.parent.job(kind)) for kind in kinds}


def store_schedules():
    meta = {"trace": "t"}
    set_schedule(app, "stored", an_update(), every=86400, queue="stored", meta=meta, **OPTIONS)
    set_schedule(app, "resting", jobs.tick.job(), cron="0 4 * * *", timezone="Asia/Tokyo")
    pause_schedule(app, "resting")


def lose_a_busy_worker():
    Path("hang").touch()
    ids["single"] = app.push_many([jobs.single.job()] * 3, queue="busy")
    ids["running"] = app.push(act.job("hang"), queue="busy", **OPTIONS)
    if IS_0_2:
        ids["earlier"] = app.push(describe.job("hang"), queue="busy", unique="doc", debounce=0)
    with doomed_worker("busy", "ticks", threads=8):
        until(lambda: any(limit.waiting == 2 for limit in app.limits()))
        for job in [ids["running"], ids.get("earlier", ids["running"])]:
            until(lambda job=job: f'"job": {job}' in Path("events").read_text())
        until(lambda: app.jobs(queue="ticks", state="done"))
        until(lambda: not IS_0_2 or app.driver.scan_cells("history:", limit=1))
    if IS_0_2:
        for text in ("second", "newest"):
            ids["follow-up"] = app.push(describe.job(text), queue="busy", unique="doc", debounce=1)
    app.delete_many(queue="ticks", state="done")
    ids["cancelling"] = app.push(act.job("cancelling"), queue="cancelling")
    app.driver.claim("cancelling", 1, 2**62 - 1, "old-host:1", 600)
    app.cancel(ids["cancelling"])


def lose_a_worker_that_has_reserved_locks():
    with doomed_worker("books", threads=1) as worker:
        while worker.poll() is None:  # The first job to see a reservation kills it.
            pushed = app.push_many([more_jobs.Book(account=n) for n in range(8)], queue="books")
            until(lambda last=pushed[-1]: worker.poll() or app.get(last).state == "done")
    app.delete_many(queue="books", state="done")
    ids["books"] = sorted(job.id for job in app.jobs(queue="books"))


def store_what_is_soon_due():
    ids["brief"] = app.push_many([jobs.brief.job()] * 4)
    ids["nap"] = app.push(jobs.nap.job(60))
    ids["pay"] = app.push(jobs.pay.job())
    if IS_0_2:
        ids["brief asks"] = app.push_many([more_jobs.AskBriefly(tokens=n) for n in (7, 6, 4)])
        ids["refused"] = app.push_many([more_jobs.refused.job()] * 2)


Path("making").touch()
store_plain_jobs()
store_failures()
store_flows()
store_limits()
store_waiting_orders()
if IS_0_2:
    store_what_0_2_added()
drain()
lose_a_busy_worker()
if IS_0_2:
    lose_a_worker_that_has_reserved_locks()
    store_schedules()
store_what_is_soon_due()
drain()
signal(app, ids["approved"], "approved", {"by": ("Bo", 1)})
app.cancel(ids["owed an undo"])
app.delete(deleted := app.push(act.job("deleted")))
print(json.dumps(ids | {"deleted": deleted}))
