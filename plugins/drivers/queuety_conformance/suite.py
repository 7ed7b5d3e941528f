"""All of the checks, as one class."""

from queuety_core.testing.cells import CellChecks
from queuety_core.testing.changing import ChangeChecks
from queuety_core.testing.claiming import ClaimChecks
from queuety_core.testing.concurrency import ConcurrencyChecks
from queuety_core.testing.copies import CopyChecks
from queuety_core.testing.endings import EndingChecks
from queuety_core.testing.groups import GroupChecks
from queuety_core.testing.hosts import HostChecks
from queuety_core.testing.inserting import InsertChecks
from queuety_core.testing.locks import LockChecks
from queuety_core.testing.own_writes import OwnWriteChecks
from queuety_core.testing.querying import QueryChecks
from queuety_core.testing.round_trips import RoundTripChecks
from queuety_core.testing.transactions import TransactionChecks
from queuety_core.testing.waking import WakeChecks


class DriverSuite(
    InsertChecks,
    ClaimChecks,
    QueryChecks,
    ChangeChecks,
    CellChecks,
    TransactionChecks,
    OwnWriteChecks,
    ConcurrencyChecks,
    LockChecks,
    HostChecks,
    WakeChecks,
    EndingChecks,
    RoundTripChecks,
    GroupChecks,
    CopyChecks,
):
    """Subclass this as `TestSomething`, with a fixture `driver` that gives each test a driver on
    an empty database. Its clock must run in real time.
    """
