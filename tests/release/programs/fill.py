"""Leaves a database as a busy application does when its machine fails. Prints the ids, by role."""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import jobs
from jobs import act, add

from queuety_core import Queuety
from queuety_durable import signal
from queuety_flows import Batch, Chain, Graph
from queuety_schedule import run_now

app = Queuety()
app.set_default()
ids = {}


def drain():
    while app.process_next():
        pass


def until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline, "The worker did not get there."
        time.sleep(0.02)


def later(job):
    """Put a flow's member in a queue that nothing here serves."""
    return app.prepare(job, queue="later")


def store_plain_jobs():
    for what in ("return", "raise", "raise once", "fail", "skip"):
        ids[what] = app.push(act.job(what), meta={"trace": what})
    ids["cancelled"] = app.push(act.job("cancelled"))
    app.cancel(ids["cancelled"])
    ids["delayed"] = app.push(act.job("delayed"), at=datetime(2075, 1, 1, tzinfo=UTC))
    ids["unique"] = app.push(act.job("unique"), queue="later", priority=5, unique="key")
    ids["parcel"] = app.push(jobs.parcel(), queue="later")
    app.pause("paused")
    ids["paused"] = app.push(act.job("paused"), queue="paused")
    ids["leap day"] = run_now(app, "leap-day")
    app.transact(lambda tx: tx.set("mine:kept", {"list": [1, 2.5, None]}))
    app.transact(lambda tx: tx.set("mine:expiring", "later", expires_in=3600))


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


def store_limits():
    ids["hourly"] = app.push_many([jobs.hourly.job()] * 7)
    ids["supplier"] = app.push_many([jobs.call_supplier.job()] * 2)


def store_waiting_orders():
    for role in ("to approve", "to turn down", "approved", "owed an undo"):
        ids[role] = app.push(jobs.order.job())


def store_what_is_soon_due():
    ids["brief"] = app.push_many([jobs.brief.job()] * 6)
    ids["nap"] = app.push(jobs.nap.job(1))
    ids["pay"] = app.push(jobs.pay.job())


def lose_a_worker_that_holds_a_lock():
    Path("hang").touch()
    ids["single"] = app.push_many([jobs.single.job()] * 3, queue="locks")
    command = [sys.executable, "-m", "queuety_core", "work", "locks"]
    variables = os.environ | {"QUEUETY_WORKER__LEASE": "3"}
    with subprocess.Popen(command, env=variables, stdout=sys.stderr) as worker:
        try:
            until(lambda: any(limit.waiting == 2 for limit in app.limits()))
            until(lambda: app.jobs(queue="ticks") and '"single"' in Path("events").read_text())
        finally:
            worker.kill()


store_plain_jobs()
store_flows()
store_limits()
store_waiting_orders()
drain()
lose_a_worker_that_holds_a_lock()
store_what_is_soon_due()
drain()
signal(app, ids["approved"], "approved", True)
app.cancel(ids["owed an undo"])
print(json.dumps(ids))
