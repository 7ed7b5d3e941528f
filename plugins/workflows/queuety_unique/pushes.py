"""Stores jobs that have keys: each becomes a holder, is merged, or joins its key's line."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from queuety_core import HolderId, NewJob, Query, Store, Transaction
from queuety_unique import merging
from queuety_unique.meeting import Meeting
from queuety_unique.options import check_key, is_debounced, noting_key

_Insert = Callable[[Sequence[NewJob]], list[int]]


def push_alone(store: Store, job: NewJob) -> int | None:
    """Take no lock if the key is free, or its holder does the push's work just as it is."""
    if is_debounced(job):
        return None
    [job_id] = store.insert([job])
    if not isinstance(job_id, HolderId):
        return job_id
    for row in store.select(Query(ids=[job_id]), bodies=False):
        # A ready job is due already, so only its expiry could make the time matter.
        is_timeless = row.status == "ready" and "expires" not in row.options
        now = row.available_at if is_timeless else store.now()
        due = merging.due_of(job, now, now)
        if merging.can_do_work_of(row, job, now) and not merging.merged(row, job, due, now):
            return row.id
    return None


def around_push(tx: Transaction, jobs: Sequence[NewJob], insert: _Insert) -> list[int]:
    """Store a batch as if its jobs were pushed one by one, in rounds that have each key once."""
    keys = [job.unique_key for job in jobs if job.unique_key]
    if len(set(keys)) == len(keys):
        return _push_round(tx, jobs, insert)
    rounds: dict[int, list[NewJob]] = defaultdict(list)
    latest: dict[str | int, tuple[int, int]] = {}
    places = []
    for index, job in enumerate(jobs):
        number, place = latest.get(key := job.unique_key or index, (-1, 0))
        if number < 0 or _conditions(rounds[number][place]) != _conditions(job):
            number, place = latest[key] = number + 1, len(rounds[number + 1])
            rounds[number].append(job)
        elif is_debounced(job):
            rounds[number][place] = job
        places.append((number, place))
    ids = [_push_round(tx, each, insert) for each in rounds.values()]
    return [ids[number][place] for number, place in places]


def _conditions(job: NewJob) -> tuple[object, ...]:
    return job.options_json, job.delay, job.at


def _push_round(tx: Transaction, jobs: Sequence[NewJob], insert: _Insert) -> list[int]:
    debounced = {n: job for n, job in enumerate(jobs) if is_debounced(job)}
    ids = insert([_put_off(job, tx.now) if n in debounced else job for n, job in enumerate(jobs)])
    held = {n: job_id for n, job_id in enumerate(ids) if isinstance(job_id, HolderId)}
    if not (held or debounced):
        return ids
    meeting = Meeting(tx, held.values(), debounced.values())
    unheld = {n: jobs[n] for n, holder in held.items() if holder not in meeting.holders}
    joining = {}
    for n in sorted(held.keys() - unheld.keys()):
        if isinstance(outcome := meeting.meet(held[n], jobs[n]), NewJob):
            joining[n] = outcome
        else:
            ids[n] = outcome
    found = dict(enumerate(ids)) | _by_place(joining, insert)
    joined = {int(held[n]): found[n] for n in joining}
    meeting.save(joined, {found[n]: job for n, job in debounced.items() if n not in unheld})
    # These keys' holders have ended since the insert.
    return [*(found | _by_place(unheld, lambda jobs: _push_round(tx, jobs, insert))).values()]


def _by_place(jobs: Mapping[int, NewJob], insert: _Insert) -> dict[int, int]:
    return dict(zip(jobs, insert([*jobs.values()]), strict=True)) if jobs else {}


def _put_off(job: NewJob, now: float) -> NewJob:
    """Return a debounced job as it is stored if its key is free."""
    check_key(job)  # A child's key is taken away after it is prepared.
    due = merging.due_of(job, now, now)
    return noting_key(job)._replace(status="delayed" if due > now else "ready", at=due)
