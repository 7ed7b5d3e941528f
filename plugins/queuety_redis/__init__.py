"""The driver for Redis and Valkey, for `redis://` and `rediss://`. It needs the extra `redis`."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import ConfigError, DatabaseError, Driver, hookimpl

if TYPE_CHECKING:
    from queuety_core import Queuety, Settings

__all__: list[str] = []


def _open(url: str, settings: "Settings") -> Driver:
    try:
        import msgpack  # noqa: F401
        import redis  # noqa: F401
    except ImportError:
        raise ConfigError(
            'Redis needs redis-py and msgpack. Install Queuety with its "redis" extra, or run: '
            "pip install redis msgpack"
        ) from None
    from queuety_redis.driver import RedisDriver

    return RedisDriver(url, settings)


@hookimpl
def queuety_drivers() -> dict[str, Callable[[str, "Settings"], Driver]]:
    return {"redis": _open, "rediss": _open}


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_redis.settings import RedisSettings

    return {"redis": RedisSettings}


@hookimpl
def queuety_warnings(app: "Queuety", in_worker: bool) -> list[str]:
    return [] if in_worker else _risks(app)  # In a worker, the supervisor asks once for all.


@hookimpl
def queuety_worker_started(app: "Queuety") -> None:
    for risk in _risks(app):
        logging.getLogger("queuety").warning("%s", risk)


def _risks(app: "Queuety") -> list[str]:
    if not app.driver.location.startswith(("redis://", "rediss://")):
        return []
    from queuety_redis.driver import RedisDriver

    try:
        return app.driver.risks() if isinstance(app.driver, RedisDriver) else []
    except DatabaseError:
        return []  # `check` and the worker report an outage themselves.
