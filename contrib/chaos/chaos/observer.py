"""A plugin by which each supervisor writes down the outcomes that it has stored."""

from collections.abc import Callable, Sequence

from chaos import journal
from queuety_core import RunReport, hookimpl


@hookimpl
def queuety_run_observer() -> Callable[[Sequence[RunReport]], None]:
    return journal.record_settled
