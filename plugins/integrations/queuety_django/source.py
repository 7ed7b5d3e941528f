"""Turns Django's settings into Queuety's."""

import os
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import django
from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections

from queuety_core import ConfigError, SettingsSource, one_line, suggestion
from queuety_django import logs
from queuety_django.database_url import url_of
from queuety_django.project import APP, is_testing, root_folder

NAME = "settings.QUEUETY"
_TEST_URL = "memory://"


@dataclass(frozen=True)
class DjangoSource(SettingsSource):
    """`settings.QUEUETY`, with defaults from the project's other settings."""

    alias: str = DEFAULT_DB_ALIAS
    database_url: str | None = field(default=None, repr=False)
    """The URL of `alias`, if the queue is meant to live there."""
    problem: str | None = None
    """Why it cannot live there. Raised only on use, since tests need no database."""
    used_outside_tests: set[bool] = field(default_factory=set)
    """Not empty once the app has opened the real queue."""

    def set_up(self) -> None:
        if apps.ready or apps.loading:
            return
        try:
            django.setup()
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "importlib" not in frame.filename][-1]
            cause = f"{type(error).__name__}: {error} ({last.filename}, line {last.lineno})"
            raise ConfigError(one_line(f"Django could not start: {cause}")) from error
        logs.enable_our_loggers()

    def redirect(self) -> str | None:
        # Asked this late because an app may be built at import, before the tests are set up.
        if is_testing():
            return _TEST_URL
        if self.problem:
            raise ConfigError(self.problem)
        self.used_outside_tests.add(True)
        return None

    def connect(self) -> Any | None:
        from queuety_django.connecting import connect

        return connect(self.alias) if self.database_url else None


def read_source() -> DjangoSource:
    given = getattr(settings, "QUEUETY", {})
    if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
        raise ConfigError(f'{NAME} must be a dict, such as {{"worker": {{"threads": 4}}}}.')
    values = dict(given)
    _check_keys(values)
    alias = values.pop("database", DEFAULT_DB_ALIAS)
    url = problem = None
    if is_testing():
        values["url"] = _TEST_URL
    elif "url" not in values and not os.environ.get("QUEUETY_URL"):
        try:
            values["url"] = url = url_of(alias)
        except ConfigError as error:
            problem = str(error)
        values.setdefault("migrate", False)  # In Django, only `migrate` changes the schema.
    option = "" if alias == DEFAULT_DB_ALIAS else f" --database {alias}"
    command = f"python manage.py migrate{option}"
    zone = settings.TIME_ZONE
    return DjangoSource(NAME, values, root_folder(), command, alias, url, problem, timezone=zone)


def our_backends() -> list[Mapping[str, Any]]:
    """Return the entries of `TASKS` that use Queuety."""
    entries = (getattr(settings, "TASKS", None) or {}).values()
    return [entry for entry in entries if str(entry.get("BACKEND")).startswith(f"{APP}.")]


def _check_keys(values: Mapping[str, Any]) -> None:
    for key in values:
        if key != key.lower():
            raise ConfigError(f'{NAME}: keys are in lower case. Write "{key.lower()}".')
        if key != "database" and (hint := suggestion(key, ["database"])):
            raise ConfigError(f'{NAME}: there is no setting "{key}".{hint}')
    if "database" not in values:
        return
    if "url" in values:
        raise ConfigError(f'{NAME} has both "database" and "url". Keep one.')
    if (alias := values["database"]) not in list(connections):
        # The value is left out, since it may be a URL with a password.
        raise ConfigError(
            f'{NAME}: "database" must be a key of DATABASES: {", ".join(connections)}.'
            + (' For a URL, write "url".' if "://" in str(alias) else "")
        )
