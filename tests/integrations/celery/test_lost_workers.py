"""`kill -9` of whole workers, with tasks, chains and chords in flight."""

from collections import Counter

import pytest
from celery import chain, chord, group
from celery.exceptions import WorkerLostError

from queuety_celery import journal
from queuety_core import LIVE, Query
from support import celery_tasks as tasks
from support.celery_project import tasks_project
from support.waiting import until
from support.workers import noted

pytestmark = pytest.mark.slow


def runs(project, event):
    return Counter(each["tag"] for each in project.events(event))


def kill_after(project, count):
    """Start a worker, and kill it once that many more tasks have started."""
    before = len(project.events())
    worker = project.work()
    until(lambda: len(project.events()) >= before + count, what="tasks to start")
    worker.kill()
    worker.wait()


def finish(project):
    project.work().ready()
    until(lambda: not project.app.select(Query(statuses=LIVE, limit=1)), timeout=90)


def test_no_task_is_lost_or_doubled_and_each_chord_calls_back_once(tmp_path, sql_url):
    with tasks_project(tmp_path, sql_url, lease=2) as project:
        chains, chords, late_chords = {}, {}, {}
        for n in range(40):
            chains[n] = chain(tasks.step.s(tag=f"link {n}.{k}") for k in range(4))()
            members = [tasks.step.s(tag=f"part {n}.{k}", seconds=0.001) for k in range(5)]
            chords[f"chord {n}"] = chord(members, tasks.total.s(tag=f"chord {n}"))()
            members = [tasks.late_step.s(tag=f"{n}.{k}", seconds=0.001) for k in range(5)]
            late_chords[n] = chord(members, tasks.late_step.s(tag=f"callback {n}"))()
        for _ in range(3):
            kill_after(project, 120)
        finish(project)
        steps, callbacks = runs(project, "step"), runs(project, "total")
        assert set(steps.values()) == set(callbacks.values()) == {1}
        for n, result in chains.items():
            assert result.ready()
            assert result.failed() or all(steps[f"link {n}.{k}"] for k in range(4))
        for tag, result in chords.items():
            assert result.ready()
            assert result.failed() or (result.result, callbacks[tag]) == (5, 1)
            assert (
                callbacks[tag] or any(member.failed() for member in result.parent) or lost(result)
            )
        assert all(result.successful() for result in late_chords.values())
        jobs = project.app.jobs(limit=5000, name="late_step")
        sent = Counter(job.payload["kwargs"]["tag"] for job in jobs)
        assert [sent[f"callback {n}"] for n in late_chords] == [1] * 40
        assert any(run.outcome == "lost" for job in jobs for run in job.history)
        # At each kill, one task may have been between its start and its first line.
        failed = project.app.jobs(limit=5000, name="step", state="failed")
        assert sum(not steps[job.payload["kwargs"]["tag"]] for job in failed) <= 3
        assert {job.history[-1].error_class for job in failed} <= {"WorkerLostError"}


def lost(result):
    return isinstance(result.result, WorkerLostError)


@pytest.mark.parametrize("redeliver", [False, True])
def test_on_another_host_only_the_slow_task_that_started_is_lost(tmp_path, sqlite_url, redeliver):
    section = f"redeliver = {str(redeliver).lower()}"
    with tasks_project(tmp_path, sqlite_url, section, lease=2) as project:
        results = group(tasks.step.s(tag=n, seconds=0.02 if n != 20 else 1) for n in range(30))()
        worker = project.work()
        noted(project, "step", 21)
        worker.kill()
        worker.wait()
        for job in project.app.jobs(state="processing"):
            if mark := job.meta.get("queuety:celery-start"):
                (journal._FOLDER / mark[1]).unlink(missing_ok=True)
        finish(project)
        steps = runs(project, "step")
        assert len(steps) == 30
        assert steps[20] == 1 + redeliver
        assert lost(results[20]) != redeliver
        assert redeliver or set(steps.values()) == {1}
