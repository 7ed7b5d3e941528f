"""Lets a framework make the connections to its own database."""

from typing import Any

from queuety_core import DatabaseUnavailable, QueuetyError, Settings, one_line


def connection_from_source(url: str, settings: Settings, location: str) -> Any | None:
    """Return a new connection, or None if the driver must make its own."""
    source = settings.source
    if source is None or url != str(source.values.get("url", "")).strip():
        return None
    try:
        return source.connect()
    except QueuetyError:
        raise
    except Exception as error:  # Of any library, or of a service that gives out passwords.
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise DatabaseUnavailable(one_line(f"{location}: {cause}.")) from None
