"""What an application sets up as its worker starts reaches its tasks, as in Celery's own pool."""

import contextlib
import json
from collections import Counter

import pytest
from celery import Celery

from support.project import Project
from support.workers import noted

APPLICATION = """
    from celery import Celery, bootsteps, signals

    app = Celery("shop", broker="queuety://", backend="queuety://")
    app.conf.update(json.loads(os.environ["CONF"]))
    heard = []
    note("imported")

    def listen(name):
        def receive(**_):
            heard.append(name)
            note("signal", name=name)
        getattr(signals, name).connect(receive, weak=False)

    for name in os.environ["SIGNALS"].split():
        listen(name)

    @app.task(name="report")
    def report():
        return {"heard": heard, "pid": os.getpid(), "acks_late": report.acks_late}
"""
EARLY = ["celeryd_init", "worker_init", "after_setup_logger", "celeryd_after_setup"]


@contextlib.contextmanager
def working(folder, signals, source="", **conf):
    with (
        contextlib.closing(Project(folder, f"sqlite:///{folder}/jobs.db")) as project,
        project.app,
        Celery(broker="queuety://", backend="queuety://") as client,
    ):
        project.define(APPLICATION + source)
        project.configure('[celery]\napp = "jobs"')
        worker = project.work(env={"SIGNALS": " ".join(signals), "CONF": json.dumps(conf)}).ready()
        yield project, lambda name: client.send_task(name).get(timeout=60)
        assert worker.stop() == 0


def test_each_signal_fires_once_and_its_work_reaches_every_task(tmp_path):
    source = """
    @signals.celeryd_init.connect
    def configure(conf, **_):
        conf.task_acks_late = True

    @signals.worker_init.connect
    def add_task(**_):
        @app.task(name="late")
        def late():
            return "added"
    """
    with working(tmp_path, EARLY, source, worker_max_tasks_per_child=1) as (project, run):
        reports = [run("report") for _ in range(3)]
        assert run("late") == "added"
    assert [(it["heard"], it["acks_late"]) for it in reports] == [(EARLY, True)] * 3
    assert len({it["pid"] for it in reports}) == 3
    assert Counter(it["name"] for it in project.events("signal")) == dict.fromkeys(EARLY, 1)
    assert len(project.events("imported")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("conf", "signal", "imports"),
    [
        ({"worker_pool": "solo"}, "worker_init", 1),
        ({"worker_pool": "solo"}, "setup_logging", 2),
        ({"worker_pool_start_method": "spawn"}, "setup_logging", 2),
    ],
)
def test_where_celery_would_not_fork_only_a_receiver_makes_us(tmp_path, conf, signal, imports):
    with working(tmp_path, [signal], **conf) as (project, run):
        assert run("report")["heard"] == [signal]
    assert len(project.events("imported")) == imports


@pytest.mark.slow
def test_bootsteps_run_unless_they_need_celerys_own_worker(tmp_path):
    source = """
    class Liveness(bootsteps.StartStopStep):
        requires = {"celery.worker.components:Timer"}

        def start(self, worker):
            self.timer = worker.timer.call_repeatedly(0.01, note, ("alive",))

        def stop(self, worker):
            self.timer.cancel()
            note("step stopped")

    class Scaler(bootsteps.StartStopStep):
        requires = {"celery.worker.components:Pool"}

        def start(self, worker):
            note("scaling")

    app.steps["worker"] |= {Liveness, Scaler}
    """
    with working(tmp_path, [], source) as (project, _):
        noted(project, "alive", 2)
    assert (len(project.events("step stopped")), project.events("scaling")) == (1, [])
    assert "are not started: Scaler." in project.workers[0].output
