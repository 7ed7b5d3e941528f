"""The promises of Queuety's own features, from locks to chunks."""

import itertools
import statistics
from collections.abc import Iterator

from chaos import chunks, measures
from chaos.evidence import CLOCK_GRAIN, Evidence, grouped, is_a, named
from chaos.jobs import (
    CHILDREN,
    EVENTS,
    Callback,
    Capped,
    Debounced,
    Emitting,
    Expiring,
    Locked,
    Parent,
    Plain,
    Sequenced,
)
from chaos.plan import BURST, GROUP_CAP, LOCKS, QUEUE_CAP, RATE_WINDOW

_CLOCK_ERROR = 0.1
"""How far a runner's estimate of the database's clock may be off, under added latency."""


def no_lock_is_exceeded(e: Evidence) -> Iterator[str]:
    for key, peak in measures.peaks(e, Locked, "key").items():
        if peak > (room := LOCKS[str(key)]):
            yield f'{peak} jobs ran at once under the lock "{key}", which admits {room}.'


def no_rate_is_exceeded(e: Evidence) -> Iterator[str]:
    if (peak := measures.rate_peak(e)) > e.plan.rate:
        yield f"{peak} jobs started within {RATE_WINDOW:g} s, under a limit of {e.plan.rate}."


def each_batch_ends_once(e: Evidence) -> Iterator[str]:
    for batch, found in e.families.items():
        if not any(is_a(job, Plain) for job in found):
            continue  # Only a batch has plain members.
        members = [job for job in found if not is_a(job, Callback)]
        callbacks = [job for job in found if is_a(job, Callback)]
        roles = sorted(job.payload["role"] for job in callbacks)
        verdict = "then" if all(job.state == "done" for job in members) else "catch"
        if roles != ["always", verdict]:
            yield f"Batch {batch} pushed {roles}, not always and {verdict}."
        last = max((job.finished_at.timestamp() for job in members if job.finished_at), default=0)
        for job in callbacks:
            if any(run.started < last - CLOCK_GRAIN for run in e.runs_of[job.payload["n"]]):
                yield f"{named(job)} ran before the last member of batch {batch} had ended."


def groups_take_turns(e: Evidence) -> Iterator[str]:
    for job in e.jobs_of_kind(Capped):
        groups = {job.group, *e.seen_by[job.payload["n"]]}
        if groups != {job.payload["tenant"]}:
            yield f"{named(job)} was in the groups {groups}."
    # A fault can hold up any one job, so this goes by the median.
    places = list(measures.places_of_small_tenants(e))
    if len(places) > 2 and (usual := statistics.median(places)) >= BURST // 2:
        yield f"A small tenant's job usually waited for {usual} jobs of the large ones."


def no_cap_is_exceeded(e: Evidence) -> Iterator[str]:
    for field, cap in ((None, QUEUE_CAP), ("tenant", GROUP_CAP)):
        for key, peak in measures.peaks(e, Capped, field).items():
            if peak > cap:
                yield f'{peak} jobs of "{key}" ran at once, under a cap of {cap}.'


def no_budget_is_exceeded(e: Evidence) -> Iterator[str]:
    if (peak := measures.cost_peak(e)) > e.plan.budget:
        yield f"Jobs spent {peak} within {RATE_WINDOW:g} s, under a limit of {e.plan.budget}."


def the_last_debounced_push_wins(e: Evidence) -> Iterator[str]:
    runs = grouped(e.runs_of_kind(Debounced), lambda run: e.job[run.n].payload["family"])
    for family, newest in e.newest.items():
        if not any(run.n >= newest for run in runs[family]):
            yield f"The confirmed push n={newest} of family {family} never ran, nor did a newer."
    for key, peak in measures.peaks(e, Debounced, "family").items():
        if peak > 1:
            yield f"{peak} jobs of family {key} ran at once."
    for own in runs.values():
        for earlier, later in itertools.pairwise(run for run in own if e.cut_at(run) is None):
            if later.n < earlier.n:
                yield f"{named(e.job[later.n])} ran after the newer n={earlier.n}."
        for run in own:
            if run.started < e.job[run.n].payload["not_before"] - CLOCK_GRAIN:
                yield f"{named(e.job[run.n])} did not wait for further pushes."


def jobs_expire_on_time(e: Evidence) -> Iterator[str]:
    for job in e.jobs_of_kind(Expiring):
        deadline = job.payload["deadline"]
        for run in e.runs_of[job.payload["n"]]:
            if run.entered > deadline + _CLOCK_ERROR:
                yield f"{named(job)} started {run.entered - deadline:.2f} s after it expired."
        ended = job.finished_at.timestamp() if job.finished_at else deadline
        if job.state == "cancelled" and ended < deadline - _CLOCK_ERROR:
            yield f"{named(job)} was cancelled {deadline - ended:.2f} s early: {job.reason}"


def each_child_runs_once_for_its_parent(e: Evidence) -> Iterator[str]:
    for parent in (job for job in e.jobs_of_kind(Parent) if job.state == "done"):
        n = parent.payload["n"]
        _, *children = sorted(e.families[n], key=lambda job: job.payload["n"])
        numbers = [job.payload["n"] for job in children]
        if numbers != [n + 1 + place for place in range(CHILDREN)]:
            yield f"{named(parent)} pushed the children {numbers}."
        results = [job.result for job in children if job.state == "done"]
        if not (seen := e.seen_by[n]) or any(given != results for given in seen):
            yield f"{named(parent)} was given {seen}, but its children returned {results}."


def events_are_whole_and_in_order(e: Evidence) -> Iterator[str]:
    for job in e.jobs_of_kind(Emitting):
        events = e.events[job.id]
        if [event.number for event in events] != [*range(1, len(events) + 1)]:
            yield f"{named(job)} has a gap in its events' numbers."
        values = [event.value for event in events]
        # A run that was cut short may have left its first few.
        for mark, own in grouped(values, lambda value: tuple(value[:-1])).items():
            if [value[-1] for value in own] != [*range(len(own))]:
                yield f"{named(job)} has the events {[value[-1] for value in own]} from {mark}."
        if job.state == "done" and values[-EVENTS:] != [[*job.result, at] for at in range(EVENTS)]:
            yield f"{named(job)} is done, but its events do not end with those of its last run."


def sequences_keep_their_order(e: Evidence) -> Iterator[str]:
    for key, peak in measures.peaks(e, Sequenced, "key").items():
        if peak > 1:
            yield f'{peak} jobs of "{key}" ran at once.'
    for job in e.jobs_of_kind(Sequenced):
        earlier = e.job.get(job.payload["after"])
        if earlier and measures.overtook(e, job, earlier):
            yield f"{named(job)} started before {named(earlier)} had ended."


def each_member_gets_its_own_result(e: Evidence) -> Iterator[str]:
    for job in e.jobs_of_kind(chunks.MEMBER):
        n = job.payload["n"]
        if job.state == "done" and job.result not in [run.mark for run in e.runs_of[n]]:
            yield f"{named(job)} has the result {job.result}, which no call returned for it."
        for message in (attempt.message or "" for attempt in job.history):
            if message.startswith("Item") and message != chunks.complaint(n):
                yield f"{named(job)} has another's error: {message}"
    if measures.largest_call(e) < 2:
        yield "No call had more than one member, so nothing is proved."


def a_bad_member_costs_no_other_an_attempt(e: Evidence) -> Iterator[str]:
    for job in e.jobs_of_kind(chunks.MEMBER):
        failures = [each for each in job.history if each.outcome in ("error", "failed")]
        charged = [each for each in failures if not e.killed_its_runner(each)]
        if len(charged) > (job.payload["fate"] != "succeeds"):
            yield f"{named(job)}, which {job.payload['fate']}, was charged for {charged}."


CHECKS = (
    no_lock_is_exceeded,
    no_rate_is_exceeded,
    each_batch_ends_once,
    groups_take_turns,
    no_cap_is_exceeded,
    no_budget_is_exceeded,
    the_last_debounced_push_wins,
    jobs_expire_on_time,
    each_child_runs_once_for_its_parent,
    events_are_whole_and_in_order,
    sequences_keep_their_order,
    each_member_gets_its_own_result,
    a_bad_member_costs_no_other_an_attempt,
)
