"""Runs the jobs of one key one at a time, in the order of their pushes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from queuety_core import (
    Change,
    Flag,
    JobRecord,
    JobRow,
    Keeper,
    Option,
    Queuety,
    Transaction,
    as_group,
    as_name,
    hookimpl,
)
from queuety_lazy import lazy_names
from queuety_sequences.endings import Endings

if TYPE_CHECKING:
    from queuety_sequences.options import right_after, sequence_in
    from queuety_sequences.places import SequencePlace, jobs_in_sequence, place_in_sequence
    from queuety_sequences.pushes import sequences_joined

__all__ = [
    "SequencePlace",
    "jobs_in_sequence",
    "place_in_sequence",
    "right_after",
    "sequence_in",
    "sequences_joined",
]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".options": ["right_after", "sequence_in"],
            ".places": ["SequencePlace", "jobs_in_sequence", "place_in_sequence"],
            ".pushes": ["sequences_joined"],
        },
    )


@hookimpl
def queuety_options() -> dict[str, Option]:
    from queuety_sequences import options, pushes, turns

    return {
        options.SEQUENCE: Option(
            partial(as_group, what=options.SEQUENCE),
            options.refuse_unique,
            around_push=pushes.around_push,
            middleware=turns.AskForTurn(),
            flag=Flag("Run it after the earlier jobs of this key have ended.", "KEY"),
        ),
        options.SEQUENCE_BY: Option(
            partial(as_name, what=options.SEQUENCE_BY),
            options.refuse_unique,
            complete=options.take_key_from_field,
        ),
    }


@hookimpl
def queuety_keepers() -> dict[str, Callable[[Transaction], Keeper]]:
    return {"sequence:arrived:": _arrivals}


@hookimpl(specname="queuety_jobs_ended", tryfirst=True)
def queuety_jobs_ended_first(tx: Transaction) -> None:
    tx.part(Endings).have_begun = True


@hookimpl(trylast=True)  # Another plugin may first push a job in the place of one that has ended.
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := _in_sequences(jobs):
        from queuety_sequences import turns

        turns.on_ended(tx, ours)


@hookimpl(trylast=True)  # Another plugin may first park a job.
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := _in_sequences(jobs):
        from queuety_sequences import turns

        turns.on_retried(tx, ours)


@hookimpl
def queuety_explain_wait(app: Queuety, row: JobRow) -> str | None:
    from queuety_sequences import places, turns

    return places.explain_wait(app, row) if row.waits_for == turns.WAITS_FOR else None


@hookimpl(optionalhook=True)
def queuety_overdue_jobs(app: Queuety) -> list[JobRow]:
    from queuety_sequences.places import overdue

    return overdue(app)


@hookimpl(optionalhook=True)
def queuety_waits() -> dict[str, str | None]:
    return {"sequence": "Waiting for earlier jobs of a sequence"}


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(app: Queuety, job: JobRecord) -> object:
    from queuety_dashboard import Page, masker_of
    from queuety_sequences.places import place_in_sequence

    place = "sequence" in job.options and not job.state.ended and place_in_sequence(app, job.id)
    if not place:
        return None
    key = masker_of(app).job(job).options["sequence"]  # It may be made from a secret.
    return Page("queuety_sequences:place.html", {"place": place, "key": key})


def _arrivals(tx: Transaction) -> Keeper:
    from queuety_sequences.turns import Arrivals

    return Arrivals(tx)


def _in_sequences(jobs: Sequence[Change]) -> list[Change]:
    return [job for job in jobs if "sequence" in job.options]
