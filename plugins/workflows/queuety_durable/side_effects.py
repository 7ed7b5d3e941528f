"""Says beforehand what a change to some jobs would do to their steps, children and parents."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from queuety_core import Change, JobRow, Query, Queuety
from queuety_dashboard import by_queue, counted
from queuety_durable.cells import STOPPED, ChildId, Header, scan_headers
from queuety_durable.reports import describe

_BATCH = 1000


def of_action(app: Queuety, action: str, jobs: Iterable[Change]) -> list[str]:
    if not scan_headers(app, after=0, limit=1):
        return []  # No job is durable, so there is no need to read what may be a million.
    # A retry changes only jobs that have ended. Deleting those changes no other job.
    changed = {
        job.id: ChildId.in_meta(job.meta) for job in jobs if job.state.ended == (action == "retry")
    }
    parents = {child.parent for child in changed.values() if child} - changed.keys()
    if action == "retry":
        return _of_retried_children(app, parents)
    headers = dict(_headers(app, sorted(changed)))
    return [
        *_of_undos(headers.values()),
        *_of_children(app, [id for id, header in headers.items() if header.has_children], changed),
        *_of_waiting_parents(app, parents),
    ]


def _of_undos(headers: Iterable[Header]) -> Iterator[str]:
    if owed := sum(header.undos_owed for header in headers if not header.undoing):
        yield f"This also runs the undo of {counted(owed, 'step')}."


def _of_children(app: Queuety, parents: Sequence[int], changed: Collection[int]) -> Iterator[str]:
    """Children that have not ended are cancelled, and so are theirs."""
    queues, flows = Counter[str](), 0
    while parents:
        steps = (step for id in parents for step in describe(app, id, ended=False, values=False))
        children = [step for step in steps if (step.kind, step.state) == ("child", "waiting")]
        flows += sum(bool(child.flow_id) for child in children)
        parents = [c.job_id for c in children if c.job_id and c.job_id not in changed]
        queues.update(row.queue for row in _rows(app, parents))
    if queues:
        total = counted(queues.total(), "child", "children")
        yield f"This also cancels {total}: {by_queue(queues)}."
    if flows:
        yield f"This also cancels what is left of {counted(flows, 'child flow')}."


def _of_waiting_parents(app: Queuety, parents: Collection[int]) -> Iterator[str]:
    if waiting := [row.id for row in _rows(app, parents) if row.finished_at is None]:
        yield f"This also raises ChildFailed in {_parents(waiting)}, which may then fail."


def _of_retried_children(app: Queuety, parents: Collection[int]) -> list[str]:
    stopped = [row.id for row in _rows(app, parents) if row.state in STOPPED]
    if not stopped:
        return []
    return [f"This does not restart {_parents(stopped)}. Retrying a parent retries its children."]


def _headers(app: Queuety, ids: Sequence[int]) -> Iterator[tuple[int, Header]]:
    """Yield the headers of those of the jobs that have one. The ids are in ascending order."""
    wanted, after = set(ids), ids[0] - 1 if ids else 0
    while ids and after < ids[-1] and (page := scan_headers(app, after=after, limit=_BATCH)):
        yield from (pair for pair in page.items() if pair[0] in wanted)
        after = max(page)


def _rows(app: Queuety, ids: Iterable[int]) -> Iterator[JobRow]:
    left = iter(ids)
    while batch := list(itertools.islice(left, _BATCH)):
        yield from app.select(Query(ids=batch))


def _parents(ids: Sequence[int]) -> str:
    return f"the parent, job {ids[0]}" if len(ids) == 1 else f"{len(ids):,} parents"
