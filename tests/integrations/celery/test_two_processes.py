"""Tasks against a worker of two runners."""

import pytest

from queuety_core import Query
from support import celery_tasks as tasks
from support.celery_project import tasks_project
from support.waiting import until
from support.workers import noted

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    with tasks_project(folder, f"sqlite:///{folder}/jobs.db", processes=2) as project:
        project.work().ready()
        yield project


def test_a_base_class_can_wait_for_what_it_sends_after_the_tasks_function(project):
    assert tasks.followed.delay(2).get(90) == 5
    assert [each["value"] for each in noted(project, "followed", 1)] == [6]


def test_a_rate_limit_holds_for_the_whole_worker(project):
    tasks.process_limited.delay().get(60)
    sleeper = tasks.sleeper.delay()  # It takes the first runner, so that the other is used.
    noted(project, "asleep", 1)
    tasks.process_limited.delay()
    until(lambda: project.app.select(Query(statuses=["waiting", "delayed"])))
    sleeper.revoke(terminate=True)
    assert len(project.events("process_limited")) == 1
