"""The driver for Redis and Valkey, alone or behind Sentinels. It needs the extra `redis`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import ConfigError, Driver, hookimpl

if TYPE_CHECKING:
    from queuety_core import Settings

__all__ = ["databases_of"]

_SCHEMES = ("redis", "rediss", "valkey", "valkeys", "unix", "sentinel")


def databases_of(url: str, number: int = 0) -> set[tuple[str, int]]:
    """Return each server that a URL names, with its database: `number`, unless the URL has one."""
    if not url.lower().startswith(_SCHEMES):
        return set()
    _require_libraries()
    from queuety_redis.urls import places_of

    return places_of(url, number)


def _require_libraries() -> None:
    try:
        import msgpack  # noqa: F401
        import redis  # noqa: F401
    except ImportError:
        raise ConfigError(
            'Redis needs redis-py and msgpack. Install Queuety with its "redis" extra, or run: '
            "pip install redis msgpack"
        ) from None


def _open(url: str, settings: "Settings") -> Driver:
    _require_libraries()
    from queuety_redis.driver import RedisDriver

    return RedisDriver(url, settings)


@hookimpl
def queuety_drivers() -> dict[str, Callable[[str, "Settings"], Driver]]:
    return dict.fromkeys(_SCHEMES, _open)


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_redis.settings import RedisSettings

    return {"redis": RedisSettings}
