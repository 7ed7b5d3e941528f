"""Tasks whose results go to a backend that is not Queuety's, or expire in Queuety's."""

import pytest
from celery import Celery, chord
from celery.exceptions import WorkerLostError

from queuety_core import Queuety
from support import redis_server
from support.celery_project import tasks_project
from support.waiting import until


@pytest.mark.slow
def test_results_retries_and_chords_work_with_the_redis_backend(tmp_path, sqlite_url):
    with redis_server.running() as redis, tasks_project(tmp_path, sqlite_url) as project:
        project.work(env={"TASKS_BACKEND": redis.url}).ready()
        with Celery(broker="queuety://", backend=redis.url) as app:
            adds = [app.signature("add", (n, n)) for n in range(4)]
            flow = chord(adds, app.signature("total"), app=app) | app.signature("add", (1,))
            assert flow().get(60) == 13
            assert app.send_task("flaky", [2]).get(60) == 2
            with pytest.raises(WorkerLostError):
                app.send_task("dies").get(60)
        assert not project.app.scan("celery:result:")


def test_a_result_expires_and_a_success_is_not_overwritten():
    with Queuety("memory://"), Celery(backend="queuety://", set_as_current=False) as app:
        app.backend.mark_as_done("kept", 1)
        app.backend.mark_as_failure("kept", KeyError())
        assert app.AsyncResult("kept").get() == 1
        app.backend.expires = 0.01
        app.backend.mark_as_failure("brief", KeyError())
        until(lambda: app.AsyncResult("brief").state == "PENDING")
