"""A pytest plugin for Celery's own tests, which gives them a Queuety worker in place of theirs.

It is also that worker's Celery application.
"""

import contextlib
import json
import os
import sys
import tomllib
from pathlib import Path

import pytest
from celery.app.backends import BACKEND_ALIASES
from celery.contrib import pytest as celerys_fixtures
from celery.contrib.testing.app import TestApp

from support import redis_server
from support.postgres import scratch_database
from support.project import Project
from support.waiting import until

# Many of the tests are skipped unless the backend's name starts with "redis".
BACKEND_ALIASES["redislike"] = "queuety_celery.backend:Backend"
os.environ |= {"TEST_BROKER": "queuety://", "TEST_BACKEND": "redislike://"}

pytest_plugins = ["celery.contrib.pytest"]


def __getattr__(name):
    if name != "app":
        raise AttributeError(name)
    from t.integration.tasks import ClassBasedAutoRetryTask

    urls = {"broker_url": "queuety://", "result_backend": "redislike://"}
    app = globals()["app"] = TestApp(config=urls | {"result_extended": True}, enable_logging=True)
    app.register_task(ClassBasedAutoRetryTask)
    return app


@pytest.fixture(scope="session", autouse=True)
def queue(tmp_path_factory):
    """Every test gets these servers, so that none falls back on a default address."""
    with (
        scratch_database(os.environ["QUEUETY_TEST_POSTGRES_URL"]) as url,
        redis_server.running("--appendonly", "no") as redis,  # The tasks keep their notes there.
        contextlib.closing(Project(tmp_path_factory.mktemp("worker"), url)) as project,
    ):
        os.environ |= {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": str(redis.port)}
        project.app.set_default()
        yield project


@pytest.fixture(scope="session")
def celery_session_worker(queue, celery_session_app, celery_class_tasks):
    for task in celery_class_tasks:
        celery_session_app.register_task(task)
    queue.configure('[celery]\napp = "real_worker:app"', processes=2)
    worker = queue.work().ready()
    (node,) = until(lambda: celery_session_app.control.inspect().ping())
    if tests := sys.modules.get("t.integration.test_inspect"):
        tests.NODENAME = node
    return worker


celerys_fixtures.celery_session_worker = celery_session_worker


def pytest_collection_modifyitems(items):
    """Those that cannot pass would wait for minutes."""
    listed = tomllib.loads(Path(__file__).with_name("not_passing.toml").read_text())["not_passing"]
    for item in items:
        is_listed = item.nodeid.removeprefix("t/integration/") in listed
        item.add_marker(pytest.mark.timeout(5 if is_listed else 240, func_only=True), append=False)


def pytest_runtest_logreport(report):
    is_verdict = report.when == "call" or not report.passed
    if is_verdict and "PYTEST_XDIST_WORKER" not in os.environ:
        with Path(os.environ["CELERY_VERDICTS"]).open("a") as file:
            name = report.nodeid.removeprefix("t/integration/")
            file.write(json.dumps([name, report.outcome]) + "\n")
