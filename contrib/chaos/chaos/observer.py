"""A plugin by which each supervisor writes down the outcomes that it has stored."""

import os
from collections.abc import Callable, Sequence

from chaos import journal
from queuety_core import RunReport, hookimpl

# The supervisor loads this first, and the others inherit its id. A forked runner is not its child.
os.environ.setdefault(journal.SUPERVISOR_VARIABLE, str(os.getpid()))


@hookimpl
def queuety_run_observer() -> Callable[[Sequence[RunReport]], None]:
    return journal.record_settled
