"""Gets a psycopg connection from any of Django's PostgreSQL backends."""

import contextlib
from typing import Any

import psycopg

from queuety_django.connecting import connected

_DEFAULTS = {
    "fallback_application_name": "queuety",
    "connect_timeout": 5,
    # Notice a server that vanished without closing the connection.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25000,
}
_SESSION = (
    "SELECT name, current_setting(name) FROM pg_settings WHERE source = 'session' "
    "UNION ALL SELECT 'role', current_setting('role')"
)


def connect(djangos: Any, entry: dict[str, Any]) -> Any:
    options = _DEFAULTS | entry["OPTIONS"]
    wrapper = type(djangos)(entry | {"OPTIONS": options}, djangos.alias)
    pool = djangos.settings_dict["OPTIONS"].get("pool")
    if isinstance(pool, dict) and "connection_class" in pool:
        wrapper.Database = pool["connection_class"]  # A pool's way to a fresh password.
    with connected(wrapper) as native:
        if psycopg.Connection not in type(native).__mro__ or hasattr(native, "_pool"):
            with contextlib.closing(wrapper):
                return _twin_of(wrapper)
        return native


def _twin_of(wrapper: Any) -> psycopg.Connection[Any]:
    """Repeat a connection that the driver cannot take, such as psycopg2's, from what libpq used."""
    with contextlib.closing(wrapper.connection.cursor()) as cursor:
        info = cursor.connection.info
        cursor.execute(_SESSION)
        session = cursor.fetchall()
    used = info.get_parameters() if hasattr(info, "get_parameters") else info.dsn_parameters
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    options = {name: value for name, value in used.items() if name in known}
    # libpq does not tell the password of a key.
    options["sslpassword"] = wrapper.settings_dict["OPTIONS"].get("sslpassword")
    twin = psycopg.connect(
        **options, password=info.password or None, autocommit=True, prepare_threshold=None
    )
    try:
        for name, value in session:
            twin.execute("SELECT set_config(%s, %s, false)", (name, value))
    except BaseException:
        twin.close()
        raise
    return twin
