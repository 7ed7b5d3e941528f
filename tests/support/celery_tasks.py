"""A Celery application that tests send to and that their workers run. It never names Queuety."""

import json
import os
import signal
import time
from pathlib import Path

from celery import Celery, Task, group, signals
from celery.exceptions import Ignore, Reject, SoftTimeLimitExceeded
from celery.worker.request import Request
from kombu import serialization

serialization.register(
    "reversed",
    lambda value: json.dumps(value)[::-1],
    lambda text: json.loads(text[::-1]),
    "application/x-reversed",
)

app = Celery("tasks", broker="queuety://", set_as_current=False)
app.conf.result_backend = os.environ.get("TASKS_BACKEND", "queuety://")
app.conf.accept_content = ["json", "reversed"]
app.conf.task_routes = {"elsewhere": {"queue": "other"}}


def note(event, **details):
    """Record that something happened, for Project.events."""
    with open("events", "a") as file:
        file.write(json.dumps({"event": event, "time": time.time(), **details}) + "\n")


class Planted:
    """Leaves a note if it is ever unpickled."""

    def __reduce__(self):
        return note, ("unpickled",)


@app.task(name="add")
def add(x, y):
    return x + y


@app.task(name="echo")
def echo(value):
    return value


@app.task(name="total")
def total(values, tag=None):
    note("total", tag=tag)
    return sum(values)


@app.task(name="step")
def step(*values, tag, seconds=0):
    note("step", tag=tag)
    time.sleep(seconds)
    return 1


@app.task(name="late_step", acks_late=True)
def late_step(*values, tag, seconds=0):
    note("late_step", tag=tag)
    time.sleep(seconds)
    return 1


@app.task(name="fail")
def fail(*values):
    raise KeyError("no such thing")


@app.task(name="errback")
def errback(request, error, traceback):
    note("errback", id=request.id, error=type(error).__name__)


@app.task(name="flaky", bind=True, max_retries=2)
def flaky(self, failures, **options):
    if failures:
        raise self.retry([failures - 1], exc=OSError("down"), countdown=0.01, **options)
    return self.request.retries


@app.task(name="spread", bind=True)
def spread(self, count):
    return self.replace(group(add.s(n, n) for n in range(count)))


@app.task(name="sends_and_waits")
def sends_and_waits():
    step.apply_async(kwargs={"tag": "sent at once"}, queue="unserved")
    while not Path("gate-sent").exists():
        time.sleep(0.01)


class NotingRequest(Request):
    def on_timeout(self, soft, timeout):
        note("timeout", soft=soft)
        super().on_timeout(soft, timeout)


@app.task(name="sleeper", Request=NotingRequest)
def sleeper():
    note("asleep", id=sleeper.request.id)
    try:
        time.sleep(600)
    except SoftTimeLimitExceeded:
        return "woken"


@app.task(name="large")
def large(size):
    return "x" * size


def _die_once(task):
    note("dying", id=task.request.id)
    if not task.request.delivery_info["redelivered"]:
        os.kill(os.getpid(), signal.SIGKILL)
    return "survived"


dies = app.task(name="dies", bind=True)(_die_once)
dies_late = app.task(name="dies_late", bind=True, acks_late=True, reject_on_worker_lost=True)(
    _die_once
)


@app.task(name="rejects", bind=True, acks_late=True)
def rejects(self):
    if not self.request.delivery_info["redelivered"]:
        raise Reject(requeue=True)
    return "again"


@app.task(name="reports", bind=True, track_started=True)
def reports(self):
    self.update_state(state="HALFWAY", meta={"done": 1})
    raise Ignore


@app.task(name="limited", rate_limit="5/s")
def limited():
    note("limited")


class Noting(Task):
    def __call__(self, *args):
        return super().__call__(*args) + 1

    def on_success(self, value, task_id, args, kwargs):
        note("on_success", id=task_id, state=self.AsyncResult(task_id).state)


@app.task(name="based", base=Noting, bind=True)
def based(self, number):
    return number if self.request.id else None


class Following(Task):
    def __call__(self, number):
        doubled = self.run(number)
        return add.delay(doubled, 1).get(60, disable_sync_subtasks=False)

    def on_success(self, value, task_id, args, kwargs):
        note("followed", value=add.delay(value, 1).get(60, disable_sync_subtasks=False))


@app.task(name="followed", base=Following)
def followed(number):
    return 2 * number


@app.task(name="process_limited", rate_limit="1/h")
def process_limited():
    note("process_limited")


def _note_signal(signal, task_id=None, request=None, **_):
    if str(id := task_id or getattr(request, "id", "")).startswith("watched"):
        note(id, signal=signal.name)


for name in ("received", "prerun", "postrun", "retry", "failure", "revoked"):
    getattr(signals, f"task_{name}").connect(_note_signal)
