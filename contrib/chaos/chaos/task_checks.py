"""The promises to Celery's tasks."""

from collections.abc import Iterator

from chaos import measures, tasks
from chaos.evidence import Evidence, grouped, named
from chaos.plan import CANVAS
from queuety_core import JobRecord


def no_task_is_lost_in_silence(e: Evidence) -> Iterator[str]:
    for job in e.jobs_of_kind(*tasks.KINDS):
        answer = e.answers.get(job.payload["n"])
        if not (answer == ("SUCCESS", job.result) if job.state == "done" else _is_failure(answer)):
            yield f"{named(job)} is {job.state}, but Celery answers {answer}."
    for job in e.errands:
        if job.state != "done":
            yield f"Job {job.id} ({job.name}) is {job.state}: {job.error or job.reason}"


def no_task_without_acks_late_runs_twice(e: Evidence) -> Iterator[str]:
    """No fault excuses it."""
    for job in e.jobs_of_kind(tasks.ONCE):
        retries = job.payload["fate"] == "errs"
        if len(runs := e.runs_of[job.payload["n"]]) > 1 + retries:
            yield f"{named(job)} ran {len(runs)} times: {runs}"


def chains_keep_their_order(e: Evidence) -> Iterator[str]:
    for chain, steps in _with_role(e, "step").items():
        *before, last = steps
        is_whole = len(steps) == CANVAS if last.state == "done" else len(steps) <= CANVAS
        if not is_whole or any(step.state != "done" for step in before):
            yield f"Chain {chain} has the steps {[(step.id, step.state.value) for step in steps]}."
        for earlier, step in zip(before, steps[1:], strict=True):
            yield from _follows(e, step, [earlier], earlier.result)


def each_chord_calls_back_once(e: Evidence) -> Iterator[str]:
    callbacks = _with_role(e, "callback")
    for chord, members in _with_role(e, "member").items():
        is_whole = len(members) == CANVAS  # An outage may have stopped its sender halfway.
        is_due = is_whole and all(member.state == "done" for member in members)
        if len(own := callbacks.get(chord, [])) != is_due:
            states = [member.state.value for member in members]
            yield f"Chord {chord} sent {len(own)} callback(s), and its members are {states}."
        if is_whole and not is_due and not _is_failure(answer := e.answers.get(chord)):
            yield f"Chord {chord} has a failed member, but Celery answers {answer}."
        for callback in own:
            yield from _follows(e, callback, members, [member.result for member in members])


CHECKS = (
    no_task_is_lost_in_silence,
    no_task_without_acks_late_runs_twice,
    chains_keep_their_order,
    each_chord_calls_back_once,
)


def _follows(e: Evidence, job: JobRecord, earlier: list[JobRecord], due: object) -> Iterator[str]:
    for each in earlier:
        if measures.overtook(e, job, each):
            yield f"{named(job)} started before {named(each)} had ended."
    seen = e.seen_by[job.payload["n"]]
    if any(given != due for given in seen) or (job.state == "done" and not seen):
        yield f"{named(job)} was given {seen}, and not {due}."


def _with_role(e: Evidence, role: str) -> dict[int, list[JobRecord]]:
    """Return each family's tasks, in the order that their sender gave them."""
    found = [job for job in e.jobs_of_kind(*tasks.KINDS) if job.payload["role"] == role]
    found.sort(key=lambda job: job.payload["n"])
    return grouped(found, lambda job: job.payload["family"])


def _is_failure(answer: tasks.Answer | None) -> bool:
    return answer is not None and answer.state == "FAILURE"
