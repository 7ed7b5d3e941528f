"""One worker at a time runs the application's scheduler, and each entry fires once."""

import contextlib
import datetime

import pytest
from celery import Celery

from queuety_celery.beat import run_beat
from queuety_core import Queuety
from support.celery_beat import APPLICATION, kill_the_leaders
from support.project import Project


@pytest.mark.slow
def test_each_entry_fires_once_while_the_leaders_are_killed(tmp_path, postgres_url):
    with contextlib.closing(Project(tmp_path, postgres_url)) as project:
        project.define(APPLICATION)
        project.configure('[celery]\napp = "jobs:app"\nbeat = true', lease=3)
        kill_the_leaders(project)
        assert list(tmp_path.glob("celerybeat*")) == []


def test_a_leader_that_stalls_stores_nothing_and_its_successor_knows_the_last_run(sqlite_url):
    now = [datetime.datetime(2030, 1, 1, tzinfo=datetime.UTC)]
    celery = Celery(broker="queuety://", set_as_current=False)
    celery.now = lambda: now[0]
    celery.conf.beat_max_loop_interval = 1e-9
    celery.conf.beat_schedule = {"hourly": {"task": "tick", "schedule": 3600}}

    def turn(beat, minutes=0):
        now[0] += datetime.timedelta(minutes=minutes)
        for _ in range(5):
            next(beat)
        return len(app.jobs(name="tick"))

    with Queuety(sqlite_url, settings={"celery": {"app": "any", "beat": True}}) as app:
        first, second = run_beat(app, celery), run_beat(app, celery)
        assert [turn(first), turn(first, 61), turn(second)] == [0, 1, 1]
        key = next(iter(app.scan("celery:beat:")))
        app.transact(lambda tx: tx.set(key, tx.get(key) | {"until": 0}))
        assert [turn(second, 59), turn(first, 2), turn(second), turn(first)] == [1, 1, 2, 2]
        second.close()
        assert [turn(first, 59), turn(first, 2)] == [2, 3]
        first.close()

        schedule, celery.conf.beat_schedule = celery.conf.beat_schedule, {}
        with contextlib.closing(run_beat(app, celery)) as without_the_entry:
            turn(without_the_entry)
        celery.conf.beat_schedule = schedule
        with contextlib.closing(run_beat(app, celery)) as with_it_again:
            assert turn(with_it_again, 600) == 3
