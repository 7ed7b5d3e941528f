"""A Django project laid out as Celery's guide has it, with only a config file added."""

import subprocess
import sys
import textwrap

import pytest

from support.workers import logged

FILES = {
    "proj/__init__.py": "from proj.celery import app as celery_app",
    "proj/settings.py": """
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}}
        CELERY_BROKER_URL = CELERY_RESULT_BACKEND = "queuety://"
        CELERY_WORKER_CONCURRENCY = 1
        CELERY_TASK_ROUTES = {"shop.*": {"queue": "shop"}}
    """,
    "proj/celery.py": """
        import logging, os
        from celery import Celery, signals

        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "proj.settings")
        app = Celery("proj")
        app.config_from_object("django.conf:settings", namespace="CELERY")
        app.autodiscover_tasks()

        @signals.setup_logging.connect
        def own_format(loglevel, **_):
            logging.basicConfig(level=loglevel, format="own: %(message)s")

        @signals.celeryd_after_setup.connect
        def connect_early(**_):
            from django.db import connection

            connection.ensure_connection()

        @signals.worker_ready.connect
        def announce(**_):
            logging.info("first edition")
    """,
    "shop/__init__.py": "",
    "shop/tasks.py": """
        from celery import shared_task
        from celery.utils.log import get_task_logger
        from django.db import connection

        @shared_task
        def connect():
            was_connected = connection.connection is not None
            connection.ensure_connection()
            get_task_logger(__name__).info("connected")
            return was_connected
    """,
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))


def were_connected(folder):
    program = "import shop.tasks as t; print([t.connect.delay().get(60) for _ in 'ab'])"
    command = [sys.executable, "-c", f"import proj, django; django.setup(); {program}"]
    return subprocess.check_output(command, cwd=folder, text=True)


@pytest.mark.slow
def test_with_our_django_app_a_runner_opens_one_connection_and_keeps_it(sqlite_project):
    folder = sqlite_project.folder
    ours = f"""
        INSTALLED_APPS += ["queuety_django"]
        DATABASES["default"]["CONN_MAX_AGE"] = None
        QUEUETY = {{"url": "{sqlite_project.url}", "celery": {{"app": "proj"}}}}
    """
    write(folder, FILES | {"proj/settings.py": FILES["proj/settings.py"] + ours})
    (folder / "queuety.toml").unlink()
    sqlite_project.work(env={"DJANGO_SETTINGS_MODULE": "proj.settings"}).ready()
    assert were_connected(folder) == "[False, True]\n"


@pytest.mark.slow
def test_tasks_are_found_connections_closed_logs_its_own_and_changes_reloaded(sqlite_project):
    folder = sqlite_project.folder
    write(folder, FILES)
    (folder / "queuety.toml").write_text(f'url = "{sqlite_project.url}"\ncelery.app = "proj"')
    worker = sqlite_project.work("--reload").ready()
    assert were_connected(folder) == "[False, False]\n"
    assert [line for line in worker.output.splitlines() if "connected" in line] == [
        "own: connected"
    ] * 2

    logged(worker, "own: first edition")
    source = folder / "proj/celery.py"
    source.write_text(source.read_text().replace("first edition", "second edition"))
    logged(worker, "own: second edition")
    assert worker.stop() == 0
