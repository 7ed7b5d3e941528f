"""What `queuety check` says of an application's settings."""

import subprocess
import sys

import pytest
from celery import Celery
from kombu import Queue
from kombu.common import Broadcast

from queuety_celery import checks
from queuety_celery.worker_defaults import worker_defaults
from queuety_core import ConfigError, Queuety


@pytest.fixture
def celery(monkeypatch):
    celery = Celery(broker="queuety://", set_as_current=False)
    monkeypatch.setattr(checks, "celery_app", lambda app: celery)
    return celery


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"broker_url": "redis://:hunter2@127.0.0.1"}, 'to "redis", where'),
        ({"broker_url": None}, 'to "amqp", where'),
        ({"broker_url": "queuety://app:hunter2@127.0.0.1/app"}, "with nothing after it"),
        ({"result_backend": "rpc://"}, '"rpc" needs a message broker'),
        ({"task_queues": [Broadcast("news")]}, "is for broadcasts"),
        ({"task_queues": [Queue("short", message_ttl=5)]}, "x-message-ttl"),
        ({"task_queues": [Queue("one", queue_arguments={"x-max-length": 1})]}, "x-max-length"),
        ({"task_soft_time_limit": 5}, "cannot interrupt a task on a thread"),
    ],
)
def test_a_setting_whose_loss_would_give_a_wrong_result_is_refused(celery, settings, message):
    app = Queuety("memory://", settings={"worker": {"threads": 2}})
    celery.conf.update(settings)
    with pytest.raises(ConfigError, match=message) as raised:
        checks.check(app)
    assert "hunter2" not in str(raised.value)


def test_only_the_changed_settings_that_are_ignored_are_named(celery):
    celery.config_from_object(
        {"CELERY_WORKER_PREFETCH_MULTIPLIER": 1, "CELERY_BROKER_HEARTBEAT": 5}
        | {"CELERY_WORKER_CONCURRENCY": 3, "CELERY_TASK_SOFT_TIME_LIMIT": 5},
        namespace="CELERY",
    )
    checks.check(app := Queuety("memory://"))
    assert list(checks.warnings(app)) == [
        "These settings of Celery's are ignored: broker_heartbeat, worker_prefetch_multiplier."
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"worker_pool": "threads", "worker_concurrency": 9}, {"processes": 1, "threads": 9}),
        ({"worker_pool": "solo", "worker_concurrency": 9}, {"processes": 1}),
        ({"worker_concurrency": "auto", "worker_max_tasks_per_child": 7}, {"max_jobs": 7}),
        ({"worker_max_memory_per_child": 200_000}, {"max_memory_mb": 196}),
    ],
)
def test_celerys_settings_become_the_workers_defaults(celery, settings, expected):
    celery.conf.update(settings)
    defaults = worker_defaults(celery)
    assert defaults == expected | {
        "queues": ["celery"],
        "shutdown_grace": defaults["shutdown_grace"],
    }


@pytest.mark.slow
def test_check_loads_a_flask_factory_and_explains_a_wrong_name(sqlite_project):
    sqlite_project.define("""
        import celery, flask

        def create_app():
            site = flask.Flask("site")
            tasks = site.extensions["celery"] = celery.Celery(site.name)
            tasks.config_from_object({"broker_url": "queuety://", "task_default_queue": "web"})
            tasks.on_after_finalize.connect(lambda sender, **_: sender.add_periodic_task(
                60, ping.s(), queue="periodic"), weak=False)
            return site

        @celery.shared_task
        def ping(): ...

        site = create_app()
        celery_app = site.extensions["celery"]
    """)
    sqlite_project.configure('[celery]\napp = "jobs"')
    output = sqlite_project.run("check").stdout
    for text in ("jobs.ping", "default, periodic, web", "beat = true"):
        assert text in output
    sqlite_project.configure('[celery]\napp = "jobs:site"')
    assert '"jobs:site" is a Flask, and not' in sqlite_project.run("check").stderr


def test_a_program_without_the_section_never_imports_celery():
    program = """if True:
        import sys, queuety
        app = queuety.Queuety("memory://")
        app.check(), app.warnings(), app.push("any"), app.process_next()
        assert app.plugins.hook.queuety_companion(app=app) == []
        sys.exit("celery" in sys.modules or "kombu" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
