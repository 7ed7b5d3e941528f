import asyncio
import json
import os
from datetime import timedelta

import django_tasks
import pytest
from django.conf import settings
from django.test import override_settings
from django.utils import timezone
from shop import emails, jobs, tasks
from shop.library import NAME, exceptions
from shop.models import Order

from queuety_core import InvalidArgument, JobFailed, JobTimeout, ambient_app
from queuety_django import as_job, job_options
from queuety_flows import Chain


def ended(result):
    ambient_app().wait(int(result.id), timeout=60)
    result.refresh()
    return result


def signals_of(result):
    lines = map(json.loads, (settings.ROOT / "signals").read_text().splitlines())
    # A quick worker may start a task before its caller has sent task_enqueued.
    ours = (tuple(line[1:]) for line in lines if line[0] == result.id)
    return sorted(ours, key=lambda line: line[1] != "enqueued")


def test_a_task_is_a_job_under_its_dotted_name_and_has_a_result():
    result = tasks.echo.enqueue((1, 2), b"text", args={3: None})
    assert (result.status, result.attempts, result.started_at) == ("READY", 0, None)
    assert ambient_app().get(int(result.id)).name == "shop.tasks.echo"
    assert ended(result).return_value == [[[1, 2], "text"], {"args": {"3": None}}]
    assert (result.attempts, result.errors, result.backend) == (1, [], "default")
    assert result.enqueued_at <= result.started_at == result.last_attempted_at <= result.finished_at
    assert signals_of(result) == [
        (NAME, "enqueued", "READY", 0),
        (NAME, "started", "RUNNING", 0),
        (NAME, "finished", "SUCCESSFUL", 0),
    ]


def test_a_stored_result_equals_the_one_that_enqueue_gave():
    later = tasks.echo.using(run_after=timezone.now() + timedelta(days=1), priority=3)
    result = later.enqueue((1, 2), key={3: None})
    assert tasks.echo.get_result(result.id) == result == tasks.echo.get_result(result.id)
    assert result != later.enqueue((1, 2), key={3: None})


def test_an_async_task_runs_in_a_queue_that_only_tasks_names():
    Order.objects.create(note="counted")
    result = ended(asyncio.run(tasks.count.aenqueue("counted")))
    assert asyncio.run(tasks.count.aget_result(result.id)).return_value == 1
    job = ambient_app().get(int(result.id))
    assert (job.queue, job.priority) == ("mail", 7)
    assert [line[1] for line in signals_of(result)] == ["enqueued", "started", "finished"]


@pytest.mark.parametrize(
    ("how", "kind"),
    [("ours", tasks.OutOfStock), ("key", KeyError), ("not json", TypeError), ("crash", JobFailed)],
)
def test_a_failure_names_its_class_and_is_not_retried_unasked(how, kind):
    result = ended(tasks.fail.enqueue(how))
    assert (result.status, result.attempts) == ("FAILED", 1)
    assert [error.exception_class for error in result.errors] == [kind]
    assert signals_of(result)[-1] == (NAME, "finished", "FAILED", 1)


def test_retries_show_in_the_context_and_the_result():
    result = ended(tasks.flaky.enqueue())
    assert result.return_value == [result.id, "RUNNING", 2, True]
    assert (result.attempts, len(result.errors)) == (3, 2)
    assert result.started_at < result.last_attempted_at
    endings = [line[2] for line in signals_of(result) if line[1] == "finished"]
    assert endings == ["READY", "READY", "SUCCESSFUL"]


def test_middleware_can_depend_on_the_arguments():
    result = ended(tasks.hang.enqueue(0.05))
    assert result.errors[0].exception_class is JobTimeout


def test_a_task_takes_options_and_joins_flows():
    assert ended(tasks.sync.enqueue(7)).return_value == "7"
    later = [as_job(tasks.sync, tenant).dispatch(delay=60) for tenant in (1, 1, 2)]
    assert later[0] == later[1] != later[2]
    Chain(jobs.edition.job(), as_job(tasks.echo, "in a flow")).dispatch()
    last = ambient_app().jobs(name="shop.tasks.echo")[0]
    assert ambient_app().wait(last.id, timeout=60).result == [["in a flow"], {}]


def test_as_job_says_what_to_write_for_a_job():
    with pytest.raises(InvalidArgument, match=r"Write read_note\.job\(\.\.\.\)"):
        as_job(jobs.read_note, 1)
    with pytest.raises(InvalidArgument, match="Leave as_job out"):
        as_job(jobs.read_note.job(1))


def test_what_using_changes_is_stored_and_read_back():
    moment = timezone.now() + timedelta(hours=1)
    task = tasks.echo.using(priority=-5, queue_name="mail", run_after=moment)
    result = task.enqueue()
    job = ambient_app().get(int(result.id))
    assert (job.queue, job.priority) == ("mail", -5)
    assert abs(job.available_at - moment) < timedelta(milliseconds=2)
    assert tasks.echo.get_result(result.id).task == task
    ambient_app().cancel(job.id)
    assert ended(result).status == "FAILED"


def test_times_are_naive_without_use_tz():
    with override_settings(USE_TZ=False):
        result = ended(tasks.echo.using(run_after=timezone.now()).enqueue())
        assert abs(result.finished_at - timezone.now()) < timedelta(minutes=1)


def test_tasks_are_found_through_the_urls_and_on_other_backends():
    assert ended(emails.greet.enqueue()).return_value == "hello"
    if NAME == "django_tasks":  # The project's other backend is the package's.
        assert tasks.elsewhere.enqueue().return_value == os.getpid()
    assert ended(tasks.elsewhere.using(backend="default").enqueue()).return_value != os.getpid()


def test_the_packages_tasks_keep_the_packages_classes_and_signals():
    result = ended(tasks.from_package.enqueue())
    assert isinstance(result, django_tasks.TaskResult)
    assert signals_of(result)[-1] == ("django_tasks", "finished", "SUCCESSFUL", 0)


@pytest.mark.parametrize("id", ["", "abc", "0", "-1", "²", "987654", "9" * 5000, None])
def test_an_unknown_id_has_no_result(id):
    with pytest.raises(exceptions.TaskResultDoesNotExist):
        tasks.echo.get_result(id)


def test_another_tasks_id_and_a_plain_jobs_are_refused():
    with pytest.raises(exceptions.TaskResultMismatch):
        tasks.fail.get_result(tasks.echo.enqueue().id)
    with pytest.raises(exceptions.TaskResultDoesNotExist):
        tasks.echo.get_result(str(jobs.edition.dispatch()))


def test_mistakes_are_refused():
    with pytest.raises(TypeError, match="Unsupported type"):
        tasks.echo.enqueue(object())
    with pytest.raises(exceptions.TaskException, match="not valid for backend"):
        tasks.echo.using(queue_name="unlisted")
    with pytest.raises(InvalidArgument, match="below @task"):
        job_options(max_attempts=2)(tasks.echo)
    with pytest.raises(InvalidArgument, match="queue_name"):
        job_options(queue="mail")
