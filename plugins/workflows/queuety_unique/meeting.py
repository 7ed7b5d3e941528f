"""Applies the rule to a batch of pushes, and gathers its changes to the stored jobs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from queuety_core import NewJob, Transaction
from queuety_expiry import deadline_of, expiring, expiry_reason
from queuety_unique import lines, merging
from queuety_unique.options import is_debounced, noting_key


class Meeting:
    """Its locks keep a holder from starting, or from ending unaware, until the push commits."""

    def __init__(self, tx: Transaction, held: Collection[int], debounced: Iterable[NewJob]) -> None:
        self._tx = tx
        self.holders = {row.id: row for row in lines.lock(tx, held) if row.unique_key}
        self._lasts = lines.lasts_of(tx, self.holders.values())
        self._newest = tx.get_many(map(_cell_of, debounced))
        self._first_pushes: dict[str, float] = {}
        self._changes: dict[int, dict[str, Any]] = {}
        self._dropped: dict[str, list[int]] = defaultdict(list)

    def meet(self, holder_id: int, job: NewJob) -> int | NewJob:
        """Return the id of the job that takes the push, or else the job to add to the line."""
        holder, now, cell = self.holders[holder_id], self._tx.now, _cell_of(job)
        last = self._lasts.get(holder.id, holder)
        for row in [holder] if last is holder else [holder, last]:
            if merging.has_expired(row, now):
                self._dropped[expiry_reason(deadline_of(row))].append(row.id)
        can_merge = merging.can_do_work_of(last, job, now)
        if can_merge and cell in self._newest and self._newest[cell][0] == last.id:
            self._first_pushes[cell] = self._newest[cell][1]
        due = merging.due_of(job, now, self._first_pushes.get(cell, now))
        job = noting_key(job) if is_debounced(job) or not can_merge else job
        if not can_merge:
            deadline = deadline_of(job, due)
        elif (columns := merging.merged(last, job, due, now)) is None:
            self._dropped[lines.REPLACED].append(last.id)
            deadline = merging.later_deadline(last, job, due)
        else:
            self._changes[last.id] = columns
            return last.id
        # It waits even for a holder that is cancelled here, whose steps may have to be undone.
        waiting = lines.wait_for(self._tx, holder.id) | expiring(job, deadline)
        return job._replace(unique_key=None, at=due, **waiting)

    def save(self, joined: Mapping[int, int], debounced: Mapping[int, NewJob]) -> None:
        """Write the changes, given the jobs that joined lines, by holder, and those debounced."""
        for holder_id, last in joined.items():
            holder = self.holders[holder_id]
            self._changes[holder_id] = lines.noting_last(holder, holder.unique_key, last)
        self._tx.update({job_id: columns for job_id, columns in self._changes.items() if columns})
        for reason, ids in self._dropped.items():
            self._tx.cancel(ids, reason)
        for job_id, job in debounced.items():
            cell = _cell_of(job)
            self._tx.set(cell, [job_id, self._first_pushes.get(cell, self._tx.now)])


def _cell_of(job: NewJob) -> str:
    return f"{lines.NEWEST}{job.unique_key}"
