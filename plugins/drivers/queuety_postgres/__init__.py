"""The PostgreSQL driver, for `postgresql://` URLs. It needs the extra `postgres`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import ConfigError, Driver, hookimpl

if TYPE_CHECKING:
    from queuety_core import Settings

__all__: list[str] = []


def _open(url: str, settings: "Settings") -> Driver:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise ConfigError(
            'PostgreSQL needs psycopg 3. Install Queuety with its "postgres" extra, or run: '
            'pip install "psycopg[binary]"'
        ) from None
    from queuety_postgres.driver import PostgresDriver

    return PostgresDriver(url, settings)


@hookimpl
def queuety_drivers() -> dict[str, Callable[[str, "Settings"], Driver]]:
    return {"postgresql": _open, "postgres": _open}


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_postgres.settings import PostgresSettings

    return {"postgres": PostgresSettings}
