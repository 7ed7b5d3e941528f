"""Records that a running job needs this plugin, without holding up its first step."""

from collections.abc import Sequence

from queuety_core import NewJob, Request, Run, Transaction
from queuety_durable.cells import PLUGIN


def announce(run: Run) -> None:
    """If the worker dies before this is stored, the job's next run says it again."""
    job = NewJob("", "", options_json=run.claim.options_json)
    if job.needing(PLUGIN) != job:
        run.send(PLUGIN, None, linger=1)  # A quick job's goes with its outcome.


def record(tx: Transaction, requests: Sequence[Request]) -> None:
    """The job has steps whoever holds its claim by now, so that is not checked."""
    tx.need([each.claim.id for each in requests if each.claim], PLUGIN)
