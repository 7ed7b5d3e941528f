"""What a job's ending, retry or deletion means for its steps, inside that same transaction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from queuety_core import Change, JobRecord, NewJob, Transaction
from queuety_durable import child_endings
from queuety_durable.cells import STOPPED, Header, header_key, key_of, lock_headers, remove_all
from queuety_durable.undo import job_undone_by, undo_job_after, undo_job_for
from queuety_sequences import right_after
from queuety_unique import in_place_of

_Rule = Callable[[Transaction, int, Header], Header]


def ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    child_endings.on_ended(tx, jobs)
    concerned = [job for job in jobs if job.state in STOPPED or (job.meta and job_undone_by(job))]
    _apply(tx, concerned, _undo_ended, _job_stopped)


def retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    _apply(tx, jobs, _undo_retried, _job_retried)


def deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    _apply(tx, jobs, _undo_deleted, _job_deleted)


def _apply(tx: Transaction, jobs: Sequence[Change], for_undo: _Rule, for_job: _Rule) -> None:
    """Update the jobs' headers. Undo jobs go first, so that a job retried with one waits for it."""
    undos = {job.id: job_id for job in jobs if (job_id := job_undone_by(job))}
    others = [job.id for job in jobs if job.id not in undos]
    headers = lock_headers(tx, {*undos.values(), *others})
    for undo_job, job_id in undos.items():
        if job_id in headers and headers[job_id].undo_job == undo_job:
            headers[job_id] = for_undo(tx, job_id, headers[job_id])
    for job_id in others:
        if job_id in headers:
            headers[job_id] = for_job(tx, job_id, headers[job_id])
    _save(tx, headers)


def _save(tx: Transaction, headers: Mapping[int, Header]) -> None:
    """Write headers, and remove the cells of deleted jobs that no undo job needs."""
    gone = {
        job_id for job_id, header in headers.items() if header.deleted and not _undo_needs(header)
    }
    for job_id in gone:
        if headers[job_id].has_children:
            child_endings.release_all(tx, job_id)
    remove_all(tx, gone)
    for job_id in headers.keys() - gone:
        tx.set(header_key(job_id), headers[job_id])


def _undo_needs(header: Header) -> bool:
    return header.undoing or bool(header.stopped and header.undos_owed and header.undo_job)


def _job_stopped(tx: Transaction, job_id: int, header: Header) -> Header:
    if header.has_children:
        child_endings.cancel_all(tx, job_id)
    if header.undoing or not header.undos_owed:
        return replace(header, stopped=True)
    [job] = tx.jobs([job_id])
    undo_job = _push_undo(tx, undo_job_for(job), job)
    return replace(header, stopped=True, undo_job=undo_job, undoing=True, undo_misses=0)


def _push_undo(tx: Transaction, undo: NewJob, ended: JobRecord) -> int:
    """The undo keeps its job's place, or it could reverse the work of a newer job of that key."""
    return tx.insert([in_place_of(tx, ended.id, right_after(ended, undo))])[0]


def _job_retried(tx: Transaction, job_id: int, header: Header) -> Header:
    if header.undoing:
        _wait_for_undo(tx, job_id, header)
    return replace(header, stopped=False, retries=header.retries + 1)


def _wait_for_undo(tx: Transaction, job_id: int, header: Header) -> None:
    reason = f"It is waiting for job {header.undo_job} to undo its steps."
    tx.park({job_id: (key_of(job_id, "undone"), reason)})


def _job_deleted(tx: Transaction, job_id: int, header: Header) -> Header:
    return replace(header, deleted=True)


def _undo_ended(tx: Transaction, job_id: int, header: Header) -> Header:
    """Push another undo job if this one left undos owed without failing or being cancelled."""
    unfinished = tx.jobs([header.undo_job]) if header.undos_owed and header.undo_job else []
    if not unfinished or unfinished[0].state in STOPPED:
        tx.wake([key_of(job_id, "undone")])
        return replace(header, undoing=False)
    undo_job = _push_undo(tx, undo_job_after(unfinished[0], header.undo_misses), unfinished[0])
    header = replace(header, undo_job=undo_job, undo_misses=header.undo_misses + 1)
    if not header.stopped:
        _wait_for_undo(tx, job_id, header)
    return header


def _undo_retried(tx: Transaction, job_id: int, header: Header) -> Header:
    # Once the job has been retried, it counts on the steps that were not undone.
    return replace(header, undoing=True) if header.stopped else replace(header, undo_job=None)


def _undo_deleted(tx: Transaction, job_id: int, header: Header) -> Header:
    return replace(header, undo_job=None)
