"""All of the checks, as one class."""

from queuety_conformance.cells import CellChecks
from queuety_conformance.changing import ChangeChecks
from queuety_conformance.claiming import ClaimChecks
from queuety_conformance.concurrency import ConcurrencyChecks
from queuety_conformance.copies import CopyChecks
from queuety_conformance.counting import CountChecks
from queuety_conformance.endings import EndingChecks
from queuety_conformance.groups import GroupChecks
from queuety_conformance.hosts import HostChecks
from queuety_conformance.inserting import InsertChecks
from queuety_conformance.locks import LockChecks
from queuety_conformance.own_writes import OwnWriteChecks
from queuety_conformance.querying import QueryChecks
from queuety_conformance.round_trips import RoundTripChecks
from queuety_conformance.transactions import TransactionChecks
from queuety_conformance.waking import WakeChecks


class DriverSuite(
    InsertChecks,
    ClaimChecks,
    QueryChecks,
    CountChecks,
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
