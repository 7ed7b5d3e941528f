"""What Queuety's SQL drivers share: the schema, the statements and their execution."""

from queuety_sql.base_claim import BaseClaim, QueueState
from queuety_sql.base_driver import BaseSqlDriver
from queuety_sql.batches import STATEMENT_BYTES, Layout
from queuety_sql.counts import CountingStore
from queuety_sql.driver import SqlDriver, parse_url
from queuety_sql.errors import NotAllowed
from queuety_sql.fitting import rows_within
from queuety_sql.migrations import SCHEMA_VERSION
from queuety_sql.silence import silence_seconds
from queuety_sql.sources import connection_from_source
from queuety_sql.statements import Execute, Statements
from queuety_sql.turns import TurnChoice

__all__ = [
    "SCHEMA_VERSION",
    "STATEMENT_BYTES",
    "BaseClaim",
    "BaseSqlDriver",
    "CountingStore",
    "Execute",
    "Layout",
    "NotAllowed",
    "QueueState",
    "SqlDriver",
    "Statements",
    "TurnChoice",
    "connection_from_source",
    "parse_url",
    "rows_within",
    "silence_seconds",
]
