"""The driver for Redis and Valkey, alone or behind Sentinels. It needs the extra `redis`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import ConfigError, Driver, hookimpl

if TYPE_CHECKING:
    from queuety_core import Settings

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
    return dict.fromkeys(["redis", "rediss", "valkey", "valkeys", "unix", "sentinel"], _open)


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_redis.settings import RedisSettings

    return {"redis": RedisSettings}
