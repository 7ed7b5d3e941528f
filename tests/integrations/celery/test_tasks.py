"""Tasks against one real worker, on each database."""

import contextlib
import datetime
import decimal
import math
import uuid

import pytest
from celery import chain, chord, group
from celery.exceptions import TaskRevokedError, TimeLimitExceeded, WorkerLostError
from celery.exceptions import TimeoutError as CeleryTimeout
from kombu.exceptions import ContentDisallowed, EncodeError

from queuety_celery.revoking import revoke, revoke_stamped
from queuety_core import ConfigError, PayloadError
from support import celery_tasks as tasks
from support import mysql_server, redis_server
from support.celery_project import job_of, tasks_project
from support.postgres import scratch_database
from support.waiting import until
from support.workers import noted, outcomes

WAIT = 60
SERVERS = ("postgres", "redis", "mariadb", "mysql")
OTHERS = [pytest.param(name, marks=pytest.mark.slow) for name in SERVERS]


@pytest.fixture(scope="module", params=["sqlite", *OTHERS])
def project(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    with contextlib.ExitStack() as stack:
        url = f"sqlite:///{folder}/jobs.db"
        if request.param == "postgres":
            url = stack.enter_context(
                scratch_database(request.getfixturevalue("postgres_server_url"))
            )
        elif request.param == "redis":
            url = stack.enter_context(redis_server.running()).url
        elif request.param in ("mariadb", "mysql"):
            url = stack.enter_context(mysql_server.running(request.param)).create_database()
        project = stack.enter_context(tasks_project(folder, url, queues=["celery", "other"]))
        project.work().ready()
        yield project


def watched():
    return f"watched-{uuid.uuid4()}"


def signals_of(project, id, count):
    return [each["signal"].removeprefix("task_") for each in noted(project, id, count)]


def test_a_task_is_a_job_with_readable_arguments_and_a_result(project):
    result = tasks.add.apply_async([2], {"y": 3}, task_id=watched())
    assert result.get(WAIT) == 5
    job = job_of(project, result)
    assert (job.name, job.state, job.result) == ("add", "done", 5)
    assert (job.payload["args"], job.payload["kwargs"]) == ([2], {"y": 3})
    assert signals_of(project, result.id, 3) == ["received", "prerun", "postrun"]
    result.forget()
    assert tasks.app.AsyncResult(result.id).state == "PENDING"


def test_values_arrive_as_celerys_json_gives_them(project):
    moment = datetime.datetime(2030, 1, 2, tzinfo=datetime.UTC)
    deep = []
    for _ in range(210):
        deep = [deep]
    for value in (moment, decimal.Decimal("1.10"), b"\xff", math.inf, 2**80, "\0\ud800", deep):
        assert tasks.echo.delay(value).get(WAIT) == value


def test_a_task_can_be_pushed_by_name_like_any_job(project):
    assert project.wait(project.app.push("add", {"args": [1, 2]}, queue="celery")).result == 3


def test_a_failure_reaches_the_caller_the_errback_and_the_job(project):
    result = tasks.fail.apply_async(link_error=tasks.errback.s())
    with pytest.raises(KeyError, match="no such thing"):
        result.get(WAIT)
    job = job_of(project, result)
    assert (job.state, job.history[0].error_class) == ("failed", "KeyError")
    assert [e["error"] for e in project.events("errback") if e["id"] == result.id] == ["KeyError"]


def test_retries_are_one_job_with_its_history(project):
    result = tasks.flaky.delay(2)
    assert result.get(WAIT) == 2
    job = job_of(project, result)
    assert outcomes(job) == ["error", "error", "done"]
    assert (job.history[0].error_class, job.payload["args"]) == ("OSError", [0])


def test_a_task_out_of_retries_fails_and_a_person_can_retry_it_once(project):
    result = tasks.flaky.delay(3)
    with pytest.raises(OSError, match="down"):
        result.get(WAIT)
    project.app.retry((job := job_of(project, result)).id)
    assert len(project.wait(job.id).history) == 4


def test_a_retry_can_move_to_another_queue(project):
    assert tasks.flaky.delay(1, queue="other").get(WAIT) == 1


def test_two_messages_with_one_id_both_run(project):
    id = str(uuid.uuid4())
    for _ in range(2):
        tasks.step.apply_async(kwargs={"tag": id}, task_id=id, countdown=0.2)
    until(lambda: [e["tag"] for e in project.events("step")].count(id) == 2)


def test_chains_groups_chords_and_replace_give_their_results(project):
    assert chain(tasks.add.s(1, 1), tasks.add.s(2), tasks.add.s(3))().get(WAIT) == 7
    assert group(tasks.add.s(n, 1) for n in range(5))().get(WAIT) == [1, 2, 3, 4, 5]
    assert chord([tasks.add.s(n, 0) for n in range(20)], tasks.echo.s())().get(WAIT) == [*range(20)]
    assert (tasks.spread.s(4) | tasks.total.s())().get(WAIT) == 12


def test_a_chord_raises_its_members_own_exception(project):
    callback = tasks.total.s().on_error(tasks.errback.s())
    result = chord([tasks.add.s(1, 1), tasks.fail.s()], callback)()
    until(result.ready)
    with pytest.raises(KeyError):
        result.get(WAIT)
    assert [e["error"] for e in project.events("errback") if e["id"] == result.id] == ["ChordError"]


def test_a_group_after_a_failed_step_raises_that_steps_exception(project):
    result = (tasks.fail.s() | tasks.echo.s() | group(tasks.add.s(1), tasks.add.s(2)))()
    with pytest.raises(KeyError, match="no such thing"):
        result.get(WAIT)
    assert [type(each) for each in result.get(WAIT, propagate=False)] == [KeyError, KeyError]
    assert (tasks.echo.s(1) | group(tasks.add.s(1), tasks.add.s(2)))().get(WAIT) == [2, 3]


def test_a_large_chord_is_sent_and_awaited_in_few_round_trips(project, monkeypatch):
    calls, driver = [], project.app.driver
    for name in ("insert", "transaction", "read_cells"):
        real = getattr(driver, name)
        monkeypatch.setattr(driver, name, lambda *a, _=real, **k: calls.append(_) or _(*a, **k))
    result = chord([tasks.echo.s(n) for n in range(450)], tasks.total.s())()
    with contextlib.suppress(CeleryTimeout):
        result.get(0.001)
    assert len(calls) < 20
    assert result.get(WAIT) == sum(range(450))


def test_a_group_keeps_the_members_that_came_before_a_refused_one(project):
    first = tasks.add.s(1, 2)
    result = first.freeze()
    with pytest.raises(PayloadError):
        group([first, tasks.echo.s("x" * 2_000_000)])()
    assert result.get(WAIT) == 3


def test_a_chain_of_quick_tasks_stops_at_a_step_that_was_revoked(project):
    steps = [tasks.step.si(tag=f"quick {n}") for n in range(30)]
    assert chain(steps)().get(WAIT) == 1
    steps = [tasks.step.si(tag=f"cut {n}").set(task_id=str(uuid.uuid4())) for n in range(10)]
    revoke(project.app, [steps[8].id])
    chain(steps)()
    assert job_of_step(project, steps[8].id).state == "cancelled"
    tags = [each["tag"] for each in project.events("step") if str(each["tag"]).startswith("cut")]
    assert tags == [f"cut {n}" for n in range(8)]


def job_of_step(project, id):
    until(lambda: any(id in job.meta.values() for job in project.app.jobs(name="step", limit=50)))
    return job_of(project, tasks.app.AsyncResult(id))


def test_an_unknown_option_that_is_not_json_is_dropped(project):
    assert tasks.add.apply_async([1, 2], user=object()).get(WAIT) == 3


def test_cancelling_a_members_job_fails_its_chord(project):
    result = chord([tasks.add.s(1, 1), tasks.add.s(7, 7).set(countdown=600)], tasks.total.s())()
    (job,) = (j for j in project.app.jobs(state="pending") if j.payload.get("args") == [7, 7])
    project.app.cancel(job.id)
    until(lambda: result.state == "FAILURE")
    assert result.parent[1].state == "REVOKED"


def test_what_a_tasks_own_code_sends_goes_at_once(project):
    result = tasks.sends_and_waits.delay()
    until(lambda: project.app.jobs(queue="unserved"))
    project.open_gate("sent")
    result.get(WAIT)


def test_a_result_that_is_too_large_fails_and_its_chain_stops(project):
    result = (tasks.large.s(2_000_000) | tasks.step.si(tag="after large"))()
    with pytest.raises((EncodeError, PayloadError), match="max_payload_bytes"):
        result.get(WAIT)
    assert job_of(project, result.parent).state == "failed"
    assert not [j for j in project.app.jobs() if j.payload.get("kwargs") == {"tag": "after large"}]
    with pytest.raises(PayloadError, match="max_payload_bytes"):
        tasks.echo.delay("x" * 2_000_000)


def test_a_revoked_or_expired_task_does_not_run(project):
    waiting = tasks.step.apply_async(kwargs={"tag": "revoked"}, countdown=600, task_id=watched())
    revoke(project.app, [waiting.id, unsent := watched()])
    early = tasks.step.apply_async(kwargs={"tag": "revoked"}, task_id=unsent)
    revoke_stamped(project.app, {"batch": ["b7"]})
    stamped = tasks.step.s(tag="revoked").set(task_id=watched())
    stamped.stamp(batch="b7")
    expired = tasks.step.apply_async(kwargs={"tag": "revoked"}, expires=-1, task_id=watched())
    for result in (waiting, early, stamped.delay(), expired):
        with pytest.raises(TaskRevokedError):
            result.get(WAIT)
        assert job_of(project, result).state == "cancelled"
        assert signals_of(project, result.id, 1) == ["revoked"]
    assert "revoked" not in [each["tag"] for each in project.events("step")]


def test_only_terminate_stops_a_running_task(project):
    result = tasks.sleeper.delay()
    until(lambda: result.id in [each["id"] for each in project.events("asleep")])
    assert revoke(project.app, [result.id]) == []
    assert result.state == "PENDING"
    assert revoke(project.app, [result.id], terminate=True) == [result.id]
    with pytest.raises(TaskRevokedError, match="terminated"):
        result.get(WAIT)


def test_terminate_stops_the_second_of_two_tasks_with_one_id(project):
    id = str(uuid.uuid4())
    tasks.sleeper.apply_async(task_id=id, countdown=600)
    tasks.sleeper.apply_async(task_id=id)
    until(lambda: id in [each["id"] for each in project.events("asleep")])
    assert revoke(project.app, [id], terminate=True) == [id]
    jobs = [job for job in project.app.jobs(name="sleeper") if id in job.meta.values()]
    assert [project.wait(job.id).state for job in jobs] == ["cancelled"] * 2


def test_a_soft_limit_can_be_caught_and_a_hard_one_cannot(project):
    assert tasks.sleeper.apply_async(soft_time_limit=0.2, time_limit=50).get(WAIT) == "woken"
    with pytest.raises(TimeLimitExceeded):
        tasks.sleeper.apply_async(time_limit=0.2).get(WAIT)
    assert [each["soft"] for each in project.events("timeout")] == [True, False]


@pytest.mark.slow
def test_a_task_whose_process_dies_runs_again_only_if_it_asks_to(project):
    result = tasks.dies.apply_async(task_id=watched())
    with pytest.raises(WorkerLostError):
        result.get(WAIT)
    assert [each["id"] for each in project.events("dying")].count(result.id) == 1
    assert signals_of(project, result.id, 3)[-1] == "failure"
    assert tasks.dies_late.delay().get(WAIT) == "survived"


def test_reject_ignore_and_custom_states_mean_what_they_did(project):
    assert tasks.rejects.delay().get(WAIT) == "again"
    assert job_of(project, result := tasks.reports.delay()).state == "done"
    assert (result.state, result.info) == ("HALFWAY", {"done": 1})


def test_a_base_class_wraps_its_task_and_sees_its_result(project):
    result = tasks.based.delay(1)
    assert result.get(WAIT) == 2
    assert [e["state"] for e in project.events("on_success") if e["id"] == result.id] == ["SUCCESS"]


def test_a_rate_limit_spaces_the_starts(project):
    sent_at = datetime.datetime.now().timestamp()
    group(tasks.limited.s() for _ in range(3))().get(WAIT)
    assert project.events("limited")[-1]["time"] - sent_at >= 0.39


def test_only_accepted_serializers_are_loaded(project):
    assert tasks.add.apply_async([1, 2], serializer="reversed").get(WAIT) == 3
    assert tasks.add.apply_async([1, 2], compression="zlib").get(WAIT) == 3
    result = tasks.echo.apply_async([tasks.Planted()], serializer="pickle")
    with pytest.raises(ContentDisallowed):
        result.get(WAIT)
    assert project.run("show", job_of(project, result).id).returncode == 0
    assert not project.events("unpickled")


def test_a_task_that_no_queue_would_get_is_refused(project):
    with pytest.raises(ConfigError, match="would be lost"):
        tasks.add.apply_async([1, 2], exchange="nowhere", routing_key="nothing")
