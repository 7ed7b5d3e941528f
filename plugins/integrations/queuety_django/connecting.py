"""Has Django's backend open a connection, and hands that over to the queue's driver."""

import asyncio
import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import connections

from queuety_core import ConfigError, one_line

_MODULES = {"postgresql": "queuety_django.postgres", "mysql": "queuety_django.mysql"}


def connect(alias: str) -> Any | None:
    """Return a connection that the driver can take, or None if it opens a file itself."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:  # Django refuses to connect in an event loop.
            return thread.submit(connect, alias).result()
    djangos = connections[alias]
    if djangos.vendor not in _MODULES:
        return None
    vendor = import_module(_MODULES[djangos.vendor])
    # The queue keeps its connections, so a pool that lent them would soon have none for views.
    entry: dict[str, Any] = djangos.settings_dict | {"AUTOCOMMIT": True}
    entry["OPTIONS"] = {key: value for key, value in entry["OPTIONS"].items() if key != "pool"}
    try:
        return vendor.connect(djangos, entry)
    except ImproperlyConfigured as error:
        raise ConfigError(one_line(f'DATABASES["{alias}"]: {error}')) from None


@contextlib.contextmanager
def connected(wrapper: Any) -> Iterator[Any]:
    """Connect a `DatabaseWrapper`, and give its connection. An error in the block closes that."""
    usual = connections[wrapper.alias]
    connections[wrapper.alias] = wrapper  # Receivers of `connection_created` may look it up.
    try:
        wrapper.connect()
        yield wrapper.connection
    except BaseException:
        with contextlib.suppress(Exception):
            wrapper.close()
        raise
    finally:
        connections[wrapper.alias] = usual
