"""The settings of the Django project that both `django.tasks` backends are measured in."""

from typing import Any
from urllib.parse import urlsplit

from harness.catalog import SIDES
from harness.trial import Trial

_trial = Trial.current()
_url = urlsplit(_trial.url)
_app, _backend = (
    ("django_tasks_db", "django_tasks_db.DatabaseBackend")
    if SIDES[_trial.side].module == "django_tasks_db"
    else ("queuety_django", "queuety_django.Backend")
)
_database: dict[str, Any] = (
    {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _url.path.lstrip("/"),
        "USER": _url.username,
        "PASSWORD": _url.password,
        "HOST": _url.hostname,
        "PORT": _url.port,
    }
    if _trial.on_postgres
    else {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": _trial.sqlite_path if _trial.url.startswith("sqlite:") else ":memory:",
        "OPTIONS": {"init_command": "PRAGMA journal_mode = WAL", "transaction_mode": "EXCLUSIVE"},
    }
)

SECRET_KEY = "benchmark"
# Django's default of 0 would have django-tasks-db reconnect after every task.
DATABASES = {"default": _database | {"CONN_MAX_AGE": None}}
INSTALLED_APPS = ["django_tasks", _app]
TASKS = {"default": {"BACKEND": _backend}}
QUEUETY = {"imports": ["harness.sides.django_noop"]}
