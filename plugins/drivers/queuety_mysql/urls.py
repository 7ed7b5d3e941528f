"""Reads a URL into PyMySQL's arguments."""

import ssl
from typing import Any, NamedTuple

from queuety_core import ConfigError, one_line, suggestion
from queuety_sql import parse_url

_SSL_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
_PASSED_ON = ("unix_socket", "read_default_file", "read_default_group", "user", "password")
_SECONDS = {"connect_timeout": 5.0, "read_timeout": 300.0, "write_timeout": 20.0}
_SSL_FLAGS = {
    "ssl_disabled": "disabled",
    "ssl_verify_identity": "verify_identity",
    "ssl_verify_cert": "verify_ca",
}
_SSL = ("ssl_mode", "ssl_ca", "ssl_cert", "ssl_key", "ssl_check_hostname", *_SSL_FLAGS)
_IGNORED = ("charset", "collation", "binary_prefix", "use_unicode", "init_command", "sql_mode")
"""These suit the application's own connections, whose URL the queue may share."""


class Url(NamedTuple):
    """`location` holds no password."""

    location: str
    password: str | None
    arguments: dict[str, Any]
    options: dict[str, str]


def read_url(text: str) -> Url:
    url = parse_url(text)
    if "@" in (url.host or "") + (url.database or ""):
        raise ConfigError("The database URL is not valid. Write an @ in the password as %40.")
    options = {name.replace("-", "_"): values[-1] for name, values in url.normalized_query.items()}
    known = [*_PASSED_ON, *_SECONDS, *_SSL, *_IGNORED]
    for name in sorted(options.keys() - set(known)):
        problem = f'A MySQL URL has no option "{name}".{suggestion(name, known)}'
        raise ConfigError(one_line(problem))
    if not url.database and "read_default_file" not in options:
        raise ConfigError("A MySQL URL must name a database: mysql://user:password@host/database.")
    arguments: dict[str, Any] = {
        "host": url.host,
        "port": url.port or 0,
        "user": url.username,
        "password": url.password,
        "database": url.database,
        **{name: options[name] for name in _PASSED_ON if name in options},
        **{name: _seconds(name, options.get(name, usual)) for name, usual in _SECONDS.items()},
    }
    password = arguments["password"]
    arguments["password"] = (password or "").encode()  # PyMySQL would encode it as Latin-1.
    _ssl_mode(options)
    shown = url.set(drivername=url.get_backend_name(), query={})._replace(password=None)
    return Url(shown.render_as_string(), password, arguments, options)


def ssl_arguments(options: dict[str, str]) -> dict[str, Any]:
    """This reads files, so it waits for the first connection."""
    mode = _ssl_mode(options)
    if mode in ("disabled", "preferred"):
        return {"ssl_disabled": mode == "disabled"}
    try:
        context = ssl.create_default_context(cafile=options.get("ssl_ca"))
        if "ssl_cert" in options:
            context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"))
    except OSError as error:
        problem = f"The URL's ssl_ca, ssl_cert or ssl_key cannot be read: {error}."
        raise ConfigError(one_line(problem)) from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # MySQL's own certificates would not pass.
    context.check_hostname = mode == "verify_identity"
    context.verify_mode = ssl.CERT_NONE if mode == "required" else ssl.CERT_REQUIRED
    return {"ssl": context}


def _ssl_mode(options: dict[str, str]) -> str:
    def is_on(name: str, default: str = "false") -> bool:
        return options.get(name, default).lower() not in ("false", "0", "no", "off")

    implied = [mode for flag, mode in _SSL_FLAGS.items() if is_on(flag)]
    if "ssl_ca" in options:
        implied.append("verify_identity" if is_on("ssl_check_hostname", "true") else "verify_ca")
    implied.append("required" if "ssl_cert" in options else "preferred")
    mode = options.get("ssl_mode", implied[0]).lower()
    if mode not in _SSL_MODES:
        raise ConfigError(f"The URL's ssl_mode must be one of {', '.join(_SSL_MODES)}.")
    return mode


def _seconds(name: str, given: str | float) -> float:
    try:
        if 0 < (seconds := float(given)) <= 86400:
            return seconds
    except ValueError:
        pass
    raise ConfigError(f"The URL's {name} must be seconds: more than 0, and at most 86400.")
