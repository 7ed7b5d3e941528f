"""Keeps connections to the primary, and leaves a server that has stopped being it."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import Sentinel, SentinelConnectionPool

from queuety_core import ConfigError, DatabaseError, Settings
from queuety_redis.errors import error_from
from queuety_redis.urls import Sentinels, read_url

_SENTINEL_TIMEOUT = 2
_ASK_SECONDS = 1


class Connections:
    """redis-py's pool for a URL. Any thread may use it, and so may the child of a fork."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.location, options, sentinels = read_url(url)
        self.database: int = options["db"]
        self.moves = 0
        """Grows whenever the primary may have moved, for those who keep a connection."""
        self._settings = settings
        self._secrets = {name: options.get(name) for name in ("password", "ssl_password")}
        self._sentinel: Any = None
        self._primary: tuple[str, int] | None = None
        self._ask_at = 0.0
        options |= {"max_connections": 2**31, "redis_connect_func": self._log_in}
        try:
            self.pool: Any = redis.ConnectionPool(**options)
            self.pool.make_connection()  # Checks the values, and opens nothing.
            if sentinels:
                self._use_sentinels(sentinels, options)
        except TypeError as error:
            raise ConfigError(f"redis-py does not know an option in the URL: {error}.") from None
        except redis.RedisError:
            raise ConfigError("ssl_cert_reqs must be required, optional or none.") from None

    def follow_sentinels(self) -> None:
        """Now and then, ask who is the primary.

        redis-py asks only as it connects. But a primary that has been replaced takes writes until
        the Sentinels reach it, and all of those are lost.
        """
        if self._sentinel is None or (began := time.monotonic()) < self._ask_at:
            return
        self._ask_at = began + _ASK_SECONDS + _SENTINEL_TIMEOUT * len(self._sentinel.sentinels)
        with contextlib.suppress(redis.RedisError, OSError):  # Open connections need no Sentinel.
            known, self._primary = self._primary, self.pool.get_master_address()
            self.moves += known not in (None, self._primary)
        # Sentinels that hang must not take up much of a caller's time.
        self._ask_at = began + max(_ASK_SECONDS, 20 * (time.monotonic() - began))

    def leave_server(self) -> None:
        """Only a new connection follows a name, a proxy or the Sentinels to the new primary."""
        self.moves += 1
        self.pool.disconnect(inuse_connections=False)

    @contextlib.contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError) as error:
            raise self.error_from(error) from None

    def error_from(self, error: BaseException) -> DatabaseError:
        return error_from(error, self.location, self._secrets.values())

    def close(self) -> None:
        self.pool.disconnect(inuse_connections=False)
        for client in self._sentinel.sentinels if self._sentinel else ():
            client.connection_pool.disconnect(inuse_connections=False)

    def _log_in(self, connection: Any) -> None:
        try:
            if (password := self._settings.fresh_password()) is not None:
                connection.password = self._secrets["password"] = password
            connection.on_connect()
        except BaseException:
            connection.disconnect()  # Or else it would be used as the default user, in database 0.
            raise

    def _use_sentinels(self, sentinels: Sentinels, options: dict[str, Any]) -> None:
        self._secrets["sentinel_password"] = sentinels.password
        is_tls = options.pop("connection_class", None) is not None
        self._sentinel = Sentinel(
            sentinels.addresses,
            sentinel_kwargs={
                **{name: value for name, value in options.items() if name.startswith("ssl_")},
                "ssl": is_tls,
                "username": sentinels.username,
                "password": sentinels.password,
                "protocol": 2,
                "socket_timeout": _SENTINEL_TIMEOUT,
                "socket_connect_timeout": _SENTINEL_TIMEOUT,
                "retry": Retry(NoBackoff(), 0),  # The next Sentinel is the better second try.
            },
        )
        del options["host"], options["port"]
        name = sentinels.primary_name
        self.pool = SentinelConnectionPool(name, self._sentinel, ssl=is_tls, **options)  # type: ignore[no-untyped-call]
