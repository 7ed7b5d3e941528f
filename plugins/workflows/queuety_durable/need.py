"""Records that a running job needs this plugin, without holding up its first step."""

from collections.abc import Sequence

from queuety_core import NewJob, Query, Request, Run, Transaction
from queuety_durable.cells import PLUGIN


def announce(run: Run) -> None:
    """If the worker dies before this is stored, the job's next run says it again."""
    if _needing(run.claim.options_json) != run.claim.options_json:
        run.send(PLUGIN, None, linger=1)  # A quick job's goes with its outcome.


def record(tx: Transaction, requests: Sequence[Request]) -> None:
    """The job has steps whoever holds its claim by now, so that is not checked."""
    ids = [each.claim.id for each in requests if each.claim]
    rows = tx.select(Query(ids=ids, order="id"), lock=True)
    tx.store.update(["options_json"], [(row.id, _needing(row.options_json)) for row in rows])


def _needing(options_json: str | None) -> str | None:
    return NewJob("", "", options_json=options_json).needing(PLUGIN).options_json
