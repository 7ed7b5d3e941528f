"""Finds what, on the server, could lose or leak a job."""

from collections.abc import Iterator

import sqlalchemy as sa

from queuety_postgres.api_roles import ROLES
from queuety_sql import Execute

_OFF = sa.text(
    "SELECT name FROM pg_settings WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'"
)
_VISITORS = sa.text(
    f"{ROLES} AND EXISTS (SELECT FROM pg_class WHERE oid = to_regclass(:jobs) "
    "AND NOT relrowsecurity AND has_table_privilege(rolname, oid, 'SELECT, INSERT, UPDATE'))"
).bindparams(jobs="")


def risks(execute: Execute, jobs_table: str) -> Iterator[str]:
    for (name,) in execute(_OFF, {}):
        yield (
            f"{name} is off, so a power cut can corrupt the whole database. "
            f"Run: ALTER SYSTEM SET {name} = on; SELECT pg_reload_conf()"
        )
    for (role,) in execute(_VISITORS, {"jobs": jobs_table}):
        yield (
            f"An API's visitors, in the role {role}, can read or push jobs. For this table and "
            f'the queue\'s four others, run: REVOKE ALL ON {jobs_table} FROM "{role}"'
        )
