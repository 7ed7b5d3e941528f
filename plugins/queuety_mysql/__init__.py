"""The driver for `mysql://` and `mariadb://` URLs. It needs the extra `mysql`."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import ConfigError, DatabaseError, Driver, hookimpl

if TYPE_CHECKING:
    from queuety_core import Queuety, Settings

__all__: list[str] = []

_SCHEMES = ("mysql", "mariadb")


def _open(url: str, settings: "Settings") -> Driver:
    try:
        import pymysql  # noqa: F401
    except ImportError:
        raise ConfigError(
            'MySQL and MariaDB need PyMySQL. Install Queuety with its "mysql" extra, or run: '
            'pip install "pymysql[rsa]"'
        ) from None
    from queuety_mysql.driver import MysqlDriver

    return MysqlDriver(url, settings)


@hookimpl
def queuety_drivers() -> dict[str, Callable[[str, "Settings"], Driver]]:
    return dict.fromkeys(_SCHEMES, _open)


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_mysql.settings import MysqlSettings

    return {"mysql": MysqlSettings}


@hookimpl
def queuety_warnings(app: "Queuety", in_worker: bool) -> list[str]:
    return [] if in_worker else _risks(app)  # In a worker, the supervisor asks once for all.


@hookimpl
def queuety_worker_started(app: "Queuety") -> None:
    for risk in _risks(app):
        logging.getLogger("queuety").warning("%s", risk)


def _risks(app: "Queuety") -> list[str]:
    if not app.settings.url.lower().startswith(_SCHEMES):
        return []
    try:
        find = getattr(app.driver, "risky_settings", None)
        return list(find(app.settings.max_payload_bytes)) if find else []
    except DatabaseError:
        return []  # `check` and the worker report the database's state themselves.
