"""A worker's settings, signals and answers, for an application that never names Queuety."""

import contextlib
import os
import re
import signal
import socket
from collections import Counter

import httpx
import pytest
from celery import Celery
from celery.exceptions import TaskRevokedError, TimeLimitExceeded

from queuety_core import ConfigError
from support.project import Project
from support.waiting import until
from support.workers import is_gone, logged, noted

NODE = f"celery@{socket.gethostname()}"
APPLICATION = """
    import logging
    from celery import Celery, shared_task, signals
    from kombu import Queue

    app = Celery("shop", broker="queuety://", backend="queuety://")
    app.conf.update(worker_concurrency=2, task_queues=[Queue("celery"), Queue("listed")])
    app.conf.task_routes = [
        {"mail.*": {"queue": "globbed"}},
        lambda name, *_, **__: {"queue": "computed"} if name == "wait" else None,
    ]

    @shared_task(name="wait")
    def wait(name):
        note("waiting", name=name)
        gate(name)
        return name

    @app.task(name="echo")
    def echo(value):
        return value

    def listen(name):
        def receive(sender=None, sig=None, **_):
            note("signal", name=name, sender=getattr(sender, "hostname", sender), sig=sig)
        getattr(signals, name).connect(receive, weak=False)

    for name in (
        "celeryd_init worker_init celeryd_after_setup worker_ready worker_shutting_down "
        "worker_shutdown worker_process_init worker_process_shutdown"
    ).split():
        listen(name)

    @signals.celeryd_after_setup.connect
    def add_queue(instance, **_):
        instance.app.amqp.queues.select_add("added")

    @signals.worker_ready.connect
    def greet(sender, **_):
        with sender.app.connection() as connection:
            sender.app.send_task("echo", ["hello"], connection=connection, task_id="greeting")

    @signals.after_setup_logger.connect
    @signals.after_setup_task_logger.connect
    def log_is_set_up(logger, **_):
        printing = [it for it in logger.handlers if isinstance(it, logging.StreamHandler)]
        note("logger", name=logger.name, handlers=len(printing))
"""
CELERY = '[celery]\napp = "jobs"\n'


@pytest.fixture
def client():
    with Celery(broker="queuety://", backend="queuety://") as client:
        yield client


@contextlib.contextmanager
def shop(folder, source=APPLICATION, tables=""):
    with contextlib.closing(Project(folder, f"sqlite:///{folder}/jobs.db")) as project, project.app:
        project.define(source)
        (folder / "queuety.toml").write_text(f'url = "{project.url}"\n{CELERY}{tables}')
        yield project


def test_a_worker_takes_celerys_settings_sends_its_signals_and_answers_for_itself(tmp_path, client):
    with shop(tmp_path) as project:
        worker = project.work().ready()
        assert client.AsyncResult("greeting").get(timeout=60) == "hello"
        (listed,) = project.app.workers()
        assert listed.processes == 2
        assert set(listed.queues) == {"default", "celery", "listed", "globbed", "computed", "added"}

        inspect = client.control.inspect(limit=1)
        assert client.control.ping([NODE]) == [{NODE: {"ok": "pong"}}]
        assert inspect.registered() == {NODE: ["echo", "wait"]}
        assert inspect.stats()[NODE]["pid"] == worker.pid
        later = client.send_task("echo", [1], countdown=600)
        assert [it["request"]["id"] for it in inspect.scheduled()[NODE]] == [later.id]
        kept, stopped = (client.send_task("wait", [name]) for name in ("kept", "stopped"))
        noted(project, "waiting", 2)
        assert sorted(it["args"] for it in inspect.active()[NODE]) == [["kept"], ["stopped"]]
        assert inspect.query_task(kept.id)[NODE][kept.id][0] == "active"
        stopped.revoke(terminate=True)
        with pytest.raises(TaskRevokedError):
            stopped.get(timeout=60)
        assert inspect.revoked() == {NODE: [stopped.id]}

        noted(project, "logger", 2)
        worker.send_signal(signal.SIGTERM)
        logged(worker, "Running jobs may finish")
        project.open_gate("kept")
        assert (kept.get(timeout=60), worker.wait(60)) == ("kept", 0)

        sent = project.events("signal")
        own = [it for it in sent if "process" not in it["name"]]
        assert [it["name"] for it in own] == [
            *("celeryd_init", "worker_init", "celeryd_after_setup", "worker_ready"),
            *("worker_shutting_down", "worker_shutdown"),
        ]
        assert (sent[:3], sent[-1], own[-2]["sig"]) == (own[:3], own[-1], "SIGTERM")
        assert {it["sender"] for it in sent} == {NODE}
        for name in ("worker_process_init", "worker_process_shutdown"):
            counts = Counter(it["pid"] for it in sent if it["name"] == name)
            assert len(counts) >= 2 and set(counts.values()) == {1}
        loggers = [(it["name"], it["handlers"]) for it in project.events("logger")]
        assert loggers == [("root", 1), ("celery.task", 1)]


def test_without_a_worker_nobody_answers_but_lengths_and_revocations_hold(sqlite_project, client):
    with sqlite_project.app, client.connection() as connection:
        first, _ = (client.send_task("echo", [number]) for number in (1, 2))
        client.send_task("echo", [3], countdown=600)
        channel = connection.default_channel
        assert channel.queue_declare("celery", passive=True).message_count == 2
        first.revoke()
        assert (first.state, channel.queue_declare("celery").message_count) == ("REVOKED", 1)
        assert client.control.ping(timeout=0.01) == []
        with pytest.raises(ConfigError, match=r"cancel_consumer.*queuety pause"):
            client.control.cancel_consumer("celery")


LIMITS = """
    app.conf.update(task_time_limit=0.1, worker_max_tasks_per_child=1)

    @app.task(name="nap")
    def nap(seconds):
        time.sleep(seconds)
        return os.getpid()
"""


@pytest.mark.slow
def test_the_applications_time_limit_holds(tmp_path, client):
    with shop(tmp_path, APPLICATION + LIMITS) as project:
        project.work("--processes", "1").ready()
        with pytest.raises(TimeLimitExceeded):
            client.send_task("nap", [600]).get(timeout=60)


@pytest.mark.slow
def test_the_workers_own_settings_beat_celerys(tmp_path, client):
    with shop(tmp_path, APPLICATION + LIMITS, "[worker]\ntimeout = 60") as project:
        project.work("celery", "--processes", "1").ready()
        pids = {client.send_task("nap", [0.3]).get(timeout=60) for _ in range(2)}
        (listed,) = project.app.workers()
        assert (listed.queues, listed.processes, len(pids)) == (("celery",), 1, 2)


@pytest.mark.slow
def test_a_companion_that_dies_is_replaced_and_none_outlives_its_worker(tmp_path):
    def readied(count):
        def pids():
            found = [it["pid"] for it in project.events("signal") if it["name"] == "worker_ready"]
            return found[count - 1 :]

        return until(pids)[0]

    with shop(tmp_path) as project:
        worker = project.work("--processes", "1")
        os.kill(readied(1), signal.SIGKILL)
        second = readied(2)
        worker.kill()
        until(lambda: is_gone(second))


@pytest.mark.slow
def test_middleware_caps_why_and_metrics_apply_to_tasks(tmp_path, client):
    tables = """
        [queue.celery]
        concurrency = 1
        [prometheus]
        port = 0
        [[middleware]]
        use = "rate_limited"
        jobs = ["echo"]
        max = 1
        window = 3600
    """
    with shop(tmp_path, tables=tables) as project:
        worker = project.work().ready()
        client.AsyncResult("greeting").get(timeout=60)
        limited = client.send_task("echo", [1])
        (job,) = project.app.jobs(text=limited.id)
        until(lambda: "rate limit" in project.app.why(job.id))

        client.send_task("wait", ["first"])
        noted(project, "waiting")
        (job,) = project.app.jobs(text=client.send_task("wait", ["second"]).id)
        assert "cap" in project.app.why(job.id)
        assert len(project.events("waiting")) == 1

        address = re.search(r"Metrics: (http://127\.0\.0\.1:\S+)", worker.output)[1]
        metrics = httpx.get(address, trust_env=False, timeout=30).text
        assert re.search(r'runs_total\{[^}]*name="echo"[^}]*outcome="done"[^}]*\} 1', metrics)
