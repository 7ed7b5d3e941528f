"""Reads a `sqlite://` URL."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from queuety_core import ConfigError, as_seconds
from queuety_sql import parse_url

_IGNORED = {"check_same_thread", "cached_statements", "detect_types", "isolation_level", "uri"}
"""Options for an application's own `sqlite3` connections, whose URL the queue may share."""


class SqliteUrl(NamedTuple):
    """The file, and how many seconds to wait for its write lock."""

    path: Path
    timeout: float


def read_url(url: str, folder: Path) -> SqliteUrl:
    parsed = parse_url(url)
    if parsed.host or parsed.username or not parsed.database:
        raise ConfigError(
            "A SQLite URL is sqlite:///relative/path.db, or with four slashes an absolute path."
        )
    file, options = parsed.database, dict(parsed.query)
    if "uri" in options and file.startswith("file:"):
        file = urlsplit(file).path
    if file == ":memory:" or options.get("mode") == "memory":
        raise ConfigError("For a queue in memory, use the URL memory://.")
    if options.get("mode") in ("rw", "rwc"):
        del options["mode"]
    for name in options.keys() - {"timeout"} - _IGNORED:
        raise ConfigError(f'A SQLite URL has no option "{name}". Its only option is "timeout".')
    try:
        timeout = as_seconds(float(str(options.get("timeout", 15))), "timeout")
    except ValueError:
        raise ConfigError("A SQLite URL's timeout must be a number of seconds.") from None
    try:
        path = (folder / Path(file).expanduser()).resolve()
    except (ValueError, RuntimeError, OSError) as error:
        raise ConfigError(f"The SQLite URL's path cannot be used: {error}") from None
    return SqliteUrl(path, min(timeout, 86400))
