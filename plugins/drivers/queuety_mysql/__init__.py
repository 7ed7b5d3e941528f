"""The driver for `mysql://` and `mariadb://` URLs. It needs the extra `mysql`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import ConfigError, Driver, hookimpl

if TYPE_CHECKING:
    from queuety_core import Settings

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
