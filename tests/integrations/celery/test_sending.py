"""What a program that only sends tasks gets, with no worker."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from celery import Celery, _state
from kombu import Exchange, Queue

from queuety_celery.broker import is_our_broker
from queuety_celery.keys import REVOCATIONS
from queuety_celery.revoking import revoke_stamped
from queuety_core import ConfigError, Queuety


@pytest.fixture
def app():
    with Queuety("memory://") as app:
        restore_default = app.set_default()
        yield app
        restore_default()


@pytest.fixture
def celery(app):
    """It is not the current application, as in any thread but the one that made it."""
    with Celery(broker="queuety://", backend="queuety://", set_as_current=False) as celery:
        yield celery


def test_any_thread_reaches_every_queue_that_is_bound(app, celery):
    events = Exchange("events", type="topic")
    celery.conf.task_queues = [Queue("a", events, "order.#"), Queue("b", events, "#.new")]
    with ThreadPoolExecutor(1) as thread:
        thread.submit(celery.send_task, "note", queue="a", routing_key="order.new").result()
    assert sorted(job.queue for job in app.jobs()) == ["a", "b"]


@pytest.mark.parametrize("others_type", ["topic", "direct"])
def test_the_queues_of_another_application_get_nothing(app, celery, others_type):
    celery.conf.task_queues = [Queue("shop", Exchange("tasks", type=others_type), "key")]
    with Celery(broker=["queuety://"], set_as_current=False) as billing:
        billing.conf.task_queues = [Queue("billing", Exchange("tasks", type="topic"), "key")]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_state._tls, "current_app", billing)
            billing.send_task("charge", queue="billing")
        assert is_our_broker(billing)
    assert [job.queue for job in app.jobs()] == ["billing"]


def test_a_purge_takes_both_tasks_that_share_an_id_and_no_other_job(app, celery):
    for _ in range(2):
        celery.send_task("note", task_id="twin")
    own = app.push("own", queue="celery")
    assert celery.control.purge() == 2
    assert app.get(own).state == "pending"


@pytest.mark.parametrize("setting", ["broker_url", "result_backend"])
@pytest.mark.parametrize("url", ["queuety://app:hunter2@127.0.0.1", "queuety:///jobs.db"])
def test_a_url_that_names_a_database_is_refused(app, celery, setting, url):
    celery.conf[setting] = url
    with pytest.raises(ConfigError, match="nothing after it") as raised:
        celery.send_task("note")
    assert "hunter2" not in str(raised.value)
    assert not app.jobs()


def test_a_revoked_stamp_lapses_however_many_revocations_follow(queuety):
    for day in range(30):
        revoke_stamped(queuety.app, {"batch": f"day {day}"})
        queuety.jump(timedelta(days=1))
    kept = [value for _, value, _ in queuety.app.read(REVOCATIONS)]
    assert kept == [f"day {day}" for day in range(23, 30)]
