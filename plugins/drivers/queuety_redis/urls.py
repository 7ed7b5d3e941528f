"""Turns a URL into redis-py's arguments. No message quotes it, since it may hold a password."""

import logging
import os
import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from redis.connection import parse_url

from queuety_core import ConfigError

log = logging.getLogger("queuety")

_SCHEMES = {
    **dict.fromkeys(["unix", "redis+socket", "redis+unix"], "unix"),
    **dict.fromkeys(["redis", "redis+sentinel", "sentinel"], "redis"),
    **dict.fromkeys(["rediss", "rediss+sentinel"], "rediss"),
}
_TAKEN = re.compile(
    r"db|username|password|client_name|health_check_interval|ssl_\w+"
    r"|socket_(timeout|connect_timeout|keepalive|read_size)"
)
# A repeated command would store a job twice, and a worker that runs out of connections would stall.
_OVERRULED = re.compile(r"retry\w*|max_connections|timeout|protocol|\w+_responses|encoding\w*")
_DEFAULTS = {"protocol": 2, "socket_timeout": 20, "socket_connect_timeout": 5}
_TCP_DEFAULTS = {"host": "localhost", "port": 6379, "socket_keepalive": True}
_SENTINEL_PORT = 26379
_NAMING = ("db", "virtual_host", "master_name")
_THIS_HOST = ("127.0.0.1", "::1")

_ESCAPES = "with @ : / ? # and % in the password written as %40 %3A %2F %3F %23 and %25."
_INVALID = (
    "The database URL is not valid. Its form is redis://user:password@host:port/number, "
    "unix:///path?db=number or redis+sentinel://user:password@host:port,host:port/name/number, "
    + _ESCAPES
)
_BAD_TIMEOUT = "A timeout in the database URL must be a number of seconds above 0."


class Sentinels(NamedTuple):
    """Whom to ask for the primary."""

    addresses: list[tuple[str, int]]
    primary_name: str
    username: str | None
    password: str | None


class RedisUrl(NamedTuple):
    """Where the server is, for people and as the arguments of a `ConnectionPool`."""

    location: str
    options: dict[str, Any]
    sentinels: Sentinels | None = None


def read_url(url: str) -> RedisUrl:
    try:
        return _read(url)
    except ValueError as error:
        is_timeout = re.match(r"Invalid value for 'socket_\w*timeout", str(error))
        raise ConfigError(_BAD_TIMEOUT if is_timeout else _INVALID) from None


def places_of(url: str, number: int) -> set[tuple[str, int]]:
    """Do as `databases_of` says. The URL may be another client's, with options of its own."""
    place, _, query = url.partition("?")
    naming = [(name, value) for name, value in parse_qsl(query) if name in _NAMING]
    try:
        _, options, sentinels = _read(f"{place}?{urlencode(naming)}", number)
    except (ValueError, ConfigError):
        return set()
    if "path" in options:
        return {(os.path.realpath(options["path"]), options["db"])}
    addresses = sentinels.addresses if sentinels else [(options["host"], options["port"])]
    name = f"/{sentinels.primary_name}" if sentinels else ""
    return {
        (_address("localhost" if host in _THIS_HOST else host, port) + name, options["db"])
        for host, port in addresses
    }


def _read(url: str, number: int = 0) -> RedisUrl:
    written, _, rest = url.partition("://")
    written = written.lower().replace("valkey", "redis")
    if written not in _SCHEMES or "#" in rest:
        raise ValueError
    place, _, query_text = rest.partition("?")
    query = dict(parse_qsl(query_text, strict_parsing=True))
    scheme, sentinels = _SCHEMES[written], None
    if written.endswith("sentinel"):
        place, sentinels = _take_sentinels(place, query)
    switches = {query.pop(name, "false").lower() for name in ("ssl", "tls")}
    if scheme == "redis" and not switches <= {"false", "no", "0"}:
        scheme = "rediss"
    parts = urlsplit(f"{scheme}://{place}")
    if scheme == "unix":
        if parts.hostname or not parts.path.strip("/"):
            raise ValueError
    elif not re.fullmatch(r"/?[0-9]*/?", parts.path):  # redis-py would use database 0.
        raise ValueError
    given = parse_url(f"{scheme}://{place}?{urlencode(_for_redis_py(query, scheme))}")  # type: ignore[no-untyped-call]
    options = _DEFAULTS | _TCP_DEFAULTS | {"db": number} | given
    if not (0 < options["socket_timeout"] < 1e6 and 0 < options["socket_connect_timeout"] < 1e6):
        raise ConfigError(_BAD_TIMEOUT)
    if scheme == "rediss":  # Before version 6, redis-py does not check the name by itself.
        options.setdefault("ssl_check_hostname", options.get("ssl_cert_reqs") != "none")
    if scheme == "unix":
        options = {name: value for name, value in options.items() if name not in _TCP_DEFAULTS}
        return RedisUrl(f"unix://{options['path']}?db={options['db']}", options)
    if sentinels:
        hosts = ",".join(_address(*each) for each in sentinels.addresses)
        location = f"{scheme}+sentinel://{hosts}/{sentinels.primary_name}"
    else:
        location = f"{scheme}://{_address(options['host'], options['port'])}"
    return RedisUrl(f"{location}/{options['db']}", options, sentinels)


def _for_redis_py(query: dict[str, str], scheme: str) -> dict[str, str]:
    """Return the options to pass on, with Celery's spellings replaced by redis-py's."""
    if "virtual_host" in query:
        query.setdefault("db", query.pop("virtual_host"))
    if "ssl_cert_reqs" in query:
        query["ssl_cert_reqs"] = query["ssl_cert_reqs"].lower().rpartition("cert_")[2]
    for name, value in query.items():
        is_taken = _TAKEN.fullmatch(name)
        if not is_taken and "@" in name + value:  # It is the rest of a password with a "?".
            raise ValueError
        # To ignore one of these would give less protection than the URL asks for.
        if name.lower().startswith(("ssl", "tls")) and not (is_taken and scheme == "rediss"):
            raise ConfigError(
                f"The database URL has the option {name!r:.40}. "
                "For TLS, write rediss:// and use redis-py's options, such as ssl_ca_certs."
            )
        if not is_taken and not _OVERRULED.fullmatch(name):
            log.warning("The option %.40r in the Redis URL is unknown, and is ignored.", name)
    return {name: value for name, value in query.items() if _TAKEN.fullmatch(name)}


def _take_sentinels(place: str, query: dict[str, str]) -> tuple[str, Sentinels]:
    """Split off what is about the Sentinels. The rest is the primary's URL, less its address."""
    first, *others = re.split(r";[\w+]*sentinel://", place)  # Celery repeats the whole URL.
    authority, _, path = first.partition("/")
    login, _, hosts = authority.rpartition("@")
    addresses = []
    for each in [*hosts.split(","), *others]:
        if not (parts := urlsplit(f"//{each}")).hostname or "@" in path:
            raise ValueError
        addresses.append((parts.hostname, parts.port or _SENTINEL_PORT))
    name, number = query.pop("master_name", None), path
    if name is None:
        name, _, number = unquote(path).partition("/")
    if not name or (name == path and name.isdigit()):
        raise ConfigError(
            "The database URL does not say which primary to ask the Sentinels for. "
            "Write redis+sentinel://host:port,host:port/name/number, or add ?master_name=name."
        )
    username, password = query.pop("sentinel_username", None), query.pop("sentinel_password", None)
    return f"{login}@/{number}", Sentinels(addresses, name, username, password)


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
