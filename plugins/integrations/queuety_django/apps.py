"""The Django app."""

from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.core.management import CommandError
from django.db import connections, router
from django.db.backends.signals import connection_created
from django.db.models.signals import pre_migrate

from queuety_core import ConfigError, Queuety, QueuetyError
from queuety_django.checks import check_settings
from queuety_django.project import APP, is_testing
from queuety_django.reports import hide_passwords
from queuety_django.source import DjangoSource, read_source
from queuety_django.spent_ids import keep_ids


class QueuetyConfig(AppConfig):
    name = APP
    verbose_name = "Queuety"

    def ready(self) -> None:
        checks.register(check_settings, APP)
        pre_migrate.connect(_migrate_queue, sender=self)
        hide_passwords()
        _set_up_sqlite()


def _migrate_queue(using: str, verbosity: int, **arguments: Any) -> None:
    """Create or upgrade the queue's tables, before any data migration that may push.

    They are no Django migration, which runs once: this way each `migrate` brings the tables up to
    date, by the same steps as `queuety migrate`.
    """
    if is_testing():
        return
    try:
        with Queuety() as app:
            source = app.settings.source
            if not isinstance(source, DjangoSource) or using != source.alias:
                return
            if source.database_url and not router.allow_migrate(using, APP):
                return
            app.driver.migrate()
            if verbosity and (output := arguments.get("stdout")):
                output.write(f"Queuety's tables are in place in {app.driver.location}.\n")
    except QueuetyError as error:
        raise CommandError(str(error)) from None


def _set_up_sqlite() -> None:
    try:
        source = read_source()
    except ConfigError:
        return  # The system check reports it.
    if not (source.database_url or "").startswith("sqlite:"):
        return

    def connected(connection: Any, **_: Any) -> None:
        if connection.alias == source.alias:
            keep_ids(connection)

    connection_created.connect(connected, weak=False, dispatch_uid=APP)
    keep_ids(connections[source.alias])  # It may be connected already.
    _wait_for_sqlites_lock(connections[source.alias])


def _wait_for_sqlites_lock(connection: Any) -> None:
    """Have `atomic()` take the write lock as it begins, unless the project chose otherwise.

    A transaction that reads first cannot wait for the lock later. It fails at once with "database
    is locked" if anything was written meanwhile, and a worker writes all the time.
    """
    mode = connection.settings_dict["OPTIONS"].setdefault("transaction_mode", "IMMEDIATE")
    connection.transaction_mode = mode and mode.upper()  # It may be connected already.
