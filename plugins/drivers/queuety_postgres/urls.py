"""Reads a URL as libpq, asyncpg or SQLAlchemy would, into libpq's connection options."""

import re
from typing import NamedTuple
from urllib.parse import unquote

import sqlalchemy as sa

from queuety_core import ConfigError
from queuety_sql import parse_url

_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]*)\]|(?P<name>[^:]*))(?::(?P<port>[0-9]*))?")
_OPTION_WITH_AT = re.compile(r"(^|&)(user|password|application_name)=[^&]*@")
_RENAMED = {
    "ApplicationName": "application_name",
    "currentSchema": "search_path",
    "database": "dbname",
    "ssl": "sslmode",
    "timeout": "connect_timeout",
}
_SSL_ACCEPT = {"strict": "verify-full", "accept_invalid_certs": "require"}
_SSL_FLAGS = {"true": "require", "1": "require", "false": "disable", "0": "disable"}
_IGNORED = {
    "async_fallback",
    "command_timeout",
    "connection_limit",
    "encoding",
    "max_cacheable_statement_size",
    "max_cached_statement_lifetime",
    "pgbouncer",
    "pool",
    "pool_max_conns",
    "pool_timeout",
    "prepareThreshold",
    "prepare_threshold",
    "prepared_statement_cache_size",
    "prepared_statements",
    "reconnect",
    "schema",
    "socket_timeout",
    "statement_cache_size",
    "supa",
    "tcp_keepalive",
    "uselibpqcompat",
    "workaround",
}
"""Options that a host adds, or that tune another client library whose URL the queue may share."""


class Host(NamedTuple):
    """A name, address or socket folder, and its port. Either may be left empty."""

    name: str
    port: str


class PostgresUrl(NamedTuple):
    """libpq's options, and the form of the URL that may be shown."""

    options: dict[str, str]
    location: str

    @property
    def secrets(self) -> list[str]:
        return [value for name, value in self.options.items() if "password" in name and value]


def read_url(url: str) -> PostgresUrl:
    login, place, query = _split(url.partition("://")[2])
    hosts_text, _, database = place.partition("/")
    # SQLAlchemy's parser knows only one plain host, so it gets the URL without that part.
    parsed = parse_url(f"postgresql://{login}/?{query}")
    hosts = [_host(text) for text in hosts_text.split(",")]
    given = {"user": parsed.username, "password": parsed.password, "dbname": unquote(database)}
    options = {name: value for name, value in given.items() if value} | _host_options(hosts)
    options |= _query_options(parsed)
    if not all(re.fullmatch("[0-9]*", port) for port in options.get("port", "").split(",")):
        raise ConfigError("The database URL's port option is not valid.")
    if not options.get("host", "").isprintable():
        raise ConfigError("The database URL's host is not valid.")
    name_shown = unquote(database) if "/" in place else None
    shown = sa.URL.create("postgresql", parsed.username, parsed.password, database=name_shown)
    if len(hosts) == 1 and "/" not in hosts[0].name:
        shown = shown.set(host=hosts[0].name or None, port=int(hosts[0].port or 0) or None)
        public = {name: parsed.query[name] for name in ("host", "port") if name in parsed.query}
    else:
        public = {name: options[name] for name in ("host", "port") if name in options}
    return PostgresUrl(options, shown.set(query=public).render_as_string())


def _split(rest: str) -> tuple[str, str, str]:
    """Return the login with its `@`, the hosts and database, and the options."""
    # As most tools do, take the last @ before the options as the end of the password.
    address, _, query = rest.rpartition("?") if "?" in rest.rpartition("@")[2] else (rest, "", "")
    head, _, tail = address.partition("?")
    may_be_password = ":" in head and "@" not in head and not _OPTION_WITH_AT.search(tail)
    if "=" in tail.partition("@")[0] and not may_be_password:  # That @ was inside an option.
        address, _, query = rest.partition("?")
    login, at, place = address.rpartition("@")
    return login.replace("@", "%40") + at, place, query.replace("@", "%40")


def _host(text: str) -> Host:
    if not (found := _HOST.fullmatch(text)):
        # The text is left out, since it may be a password whose @ is missing.
        raise ConfigError(
            "The database URL is not valid. Each host is written as host:port, with a number for "
            "the port. In a password, write @ : / ? # and % as %40 %3A %2F %3F %23 and %25."
        )
    return Host(unquote(found["ipv6"] or found["name"] or ""), found["port"] or "")


def _host_options(hosts: list[Host]) -> dict[str, str]:
    lists = {"host": [host.name for host in hosts], "port": [host.port for host in hosts]}
    return {name: ",".join(values) for name, values in lists.items() if any(values)}


def _query_options(url: sa.URL) -> dict[str, str]:
    query = url.normalized_query
    options = {_RENAMED.get(name, name): query[name][-1] for name in query if name not in _IGNORED}
    if "sslmode" in query:
        options["sslmode"] = query["sslmode"][-1]
    elif mode := options.get("sslmode", "").lower():
        options["sslmode"] = _SSL_FLAGS.get(mode, mode.replace("_", "-"))
    if options.get("sslmode") == "no-verify":  # Node's name for it.
        options["sslmode"] = "require"
    if accept := options.pop("sslaccept", ""):  # Prisma's check of the certificate.
        if accept not in _SSL_ACCEPT:
            raise ConfigError(f"The database URL's sslaccept must be {' or '.join(_SSL_ACCEPT)}.")
        if accept == "strict" or "sslmode" not in options:
            options["sslmode"] = _SSL_ACCEPT[accept]
    if "port" in query:
        options["port"] = ",".join(query["port"])
    if "host" in query:  # SQLAlchemy repeats the option, as in host=a:5432&host=b:5432.
        del options["host"]
        names = ",".join(query["host"]).split(",")
        hosts = [_host(name) if _HOST.fullmatch(name) else Host(name, "") for name in names]
        options |= _host_options(hosts)
    if socket := options.pop("unix_sock", ""):  # pg8000 names the socket's file.
        folder, _, port = socket.rpartition("/.s.PGSQL.")
        options |= {"host": folder, "port": port}
    if options.pop("direct_tls", "").lower() in ("true", "1"):
        options["sslnegotiation"] = "direct"
    if path := options.pop("search_path", ""):  # asyncpg takes a server's setting as an option.
        escaped = re.sub(r"([\\\s])", r"\\\1", path)
        options["options"] = f"{options.get('options', '')} -c search_path={escaped}".strip()
    return options
