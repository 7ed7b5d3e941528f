"""Libraries that build on Celery, with a real worker. `.ci/celery-libraries` installs them."""

import contextlib
import subprocess
import sys
import textwrap

import pytest
from celery import Celery

from support import celery_beat
from support.django_project import database_entry
from support.project import Project
from support.waiting import until
from support.workers import noted

DJANGO = {"DJANGO_SETTINGS_MODULE": "settings"}
FROM_DJANGO = """
    app.config_from_object("django.conf:settings", namespace="CELERY")
    app.autodiscover_tasks()
"""


@pytest.fixture
def site(tmp_path, postgres_url):
    """A Django project, whose settings configure both Celery and the queue."""
    with contextlib.closing(Project(tmp_path, postgres_url)) as project:
        (tmp_path / "queuety.toml").unlink()
        (tmp_path / "shop").mkdir()
        (tmp_path / "shop/__init__.py").touch()
        (tmp_path / "shop/tasks.py").write_text(
            "from celery import shared_task\n@shared_task\ndef add(x, y): return x + y"
        )
        settings = f"""
            INSTALLED_APPS = ["queuety_django", "django_celery_beat", "django_celery_results"]
            INSTALLED_APPS += ["shop"]
            DATABASES = {{"default": {database_entry(postgres_url)!r}}}
            SECRET_KEY = "for tests"
            CELERY_RESULT_BACKEND = "django-db"
            CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
            QUEUETY = {{
                "celery": {{"app": "jobs:app", "beat": True}},
                "worker": {{"processes": 1, "lease": 3}},
            }}
        """
        (tmp_path / "settings.py").write_text(textwrap.dedent(settings))
        django(project, "migrate")
        yield project


def django(project, *arguments):
    command = [sys.executable, "-m", "django", *arguments, "--settings", "settings", "-v", "0"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_django_celery_beats_entries_fire_once_while_the_leaders_are_killed(site):
    site.define(celery_beat.APPLICATION + FROM_DJANGO)
    celery_beat.kill_the_leaders(site, DJANGO)


def test_an_entry_added_in_django_runs_and_django_celery_results_keeps_results(site):
    site.define('\n    import celery\n    app = celery.Celery(broker="queuety://")' + FROM_DJANGO)
    site.work(env=DJANGO).ready()
    program = """if True:
        import jobs
        from celery import chord
        from django.utils import timezone
        from django_celery_beat.models import ClockedSchedule, PeriodicTask
        from django_celery_results.models import TaskResult
        from shop.tasks import add

        now = ClockedSchedule.objects.create(clocked_time=timezone.now())
        entries = PeriodicTask.objects
        entries.create(name="once", task=add.name, args="[20, 22]", clocked=now, one_off=True)
        print(chord([add.s([1], [2]), add.s([3], [4])], add.s([5]))().get(timeout=60))
        # The scheduler disables it only when it next looks at it, which depends on the hour.
        unrecorded = entries.filter(name="once", enabled=True, total_run_count=0)
        while unrecorded.exists() or not TaskResult.objects.filter(result="42"):
            jobs.time.sleep(0.05)
    """
    assert django(site, "shell", "-c", program) == "[[1, 2], [3, 4], 5]\n"
    assert len(site.app.jobs(payload={"args": [20, 22]})) == 1


def work_on(project, source):
    project.define(
        'import celery.signals\napp = celery.Celery(broker="queuety://")\n'
        + textwrap.dedent(source)
    )
    project.configure('[celery]\napp = "jobs:app"')
    with project.app, Celery(broker="queuety://") as client:
        client.send_task("outer")
    return project.work().ready()


TASKS = """
        @app.task(name="outer")
        def outer():
            inner.delay()

        @app.task(name="inner")
        def inner():
            raise ValueError("no good")
"""


@pytest.mark.parametrize("when", ["start()", "celery.signals.celeryd_init.connect(start)"])
def test_sentrys_integration_reports_a_failure_once_in_its_callers_trace(sqlite_project, when):
    source = f"""
        import sentry_sdk

        class ToFile(sentry_sdk.Transport):
            def capture_envelope(self, envelope):
                if event := envelope.get_event():
                    note("sentry", data=event)

        def start(**_):
            sentry_sdk.init("https://key@sentry.invalid/1", transport=ToFile)

        {when}
    """
    worker = work_on(sqlite_project, source + TASKS)
    until(lambda: sqlite_project.app.jobs(state="failed"))
    assert worker.stop() == 0
    (event,) = (it["data"] for it in sqlite_project.events("sentry"))
    error = event["exception"]["values"][-1]
    assert (error["type"], error["mechanism"]["type"]) == ("ValueError", "celery")
    sent = sqlite_project.app.get(2).payload["headers"]["sentry-trace"]
    assert sent.startswith(event["contexts"]["trace"]["trace_id"])


def test_opentelemetrys_instrumentation_joins_the_spans_of_two_tasks(sqlite_project):
    source = """
        from opentelemetry.instrumentation.celery import CeleryInstrumentor
        from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

        class ToFile(SpanProcessor):
            def on_end(self, span):
                note("span", name=span.name, trace=span.context.trace_id, ok=span.status.is_ok)

        @celery.signals.worker_process_init.connect
        def instrument(**_):
            (provider := TracerProvider()).add_span_processor(ToFile())
            CeleryInstrumentor().instrument(tracer_provider=provider)
    """
    work_on(sqlite_project, source + TASKS)
    spans = noted(sqlite_project, "span", 3)
    expected = {"run/outer": True, "apply_async/inner": True, "run/inner": False}
    assert {it["name"]: it["ok"] for it in spans} == expected
    assert len({it["trace"] for it in spans}) == 1
