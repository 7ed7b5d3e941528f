import json
import os
import time

import django_tasks
import django_tasks.signals
from django.conf import settings

from queuety_core import current
from queuety_django import job_options
from queuety_timeout import Timeout
from shop.library import NAME, signals, task
from shop.models import Order


class OutOfStock(Exception):
    pass


@task
def echo(*args, **kwargs):
    return args, kwargs


@task(queue_name="mail", priority=7)
async def count(note):
    return await Order.objects.filter(note=note).acount()


@task
def fail(how):
    if how == "crash":
        os._exit(3)
    if how == "not json":
        return object()
    raise OutOfStock("none left\nother.OutOfStock: a decoy") if how == "ours" else KeyError(how)


@task(takes_context=True)
@job_options(max_attempts=3, backoff=0)
def flaky(context):
    if context.attempt < 3:
        raise OutOfStock
    result = context.task_result
    return [result.id, result.status, len(result.errors), result.enqueued_at <= result.started_at]


@task
@job_options(middleware=lambda seconds: [Timeout(seconds)])
def hang(seconds):
    while True:
        time.sleep(0.01)


@task
@job_options(group_by="tenant", unique=True, middleware=[Timeout(60)])
def sync(tenant):
    return current().group


@task
@job_options(sequence_by="account")
def post(amount, account=7):
    return amount


@task(backend="immediate")
def elsewhere():
    return os.getpid()


@django_tasks.task()
def from_package():
    return "package"


def recorder(library, signal):
    def record(sender, task_result, **_):
        line = [task_result.id, library, signal, task_result.status, len(task_result.errors)]
        with open(settings.ROOT / "signals", "a") as file:
            file.write(json.dumps(line) + "\n")

    return record


for library, module in {NAME: signals, "django_tasks": django_tasks.signals}.items():
    for signal in ("enqueued", "started", "finished"):
        getattr(module, f"task_{signal}").connect(recorder(library, signal), weak=False)
