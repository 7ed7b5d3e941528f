"""Judges the evidence, and words the verdict with the figures behind it."""

import time
from collections import Counter
from dataclasses import dataclass

from chaos import jobs, measures, results, tasks
from chaos.checks import checks_for
from chaos.evidence import Evidence
from chaos.feature_forgeries import FeatureForger
from chaos.forgeries import JobForger
from chaos.forging import sample_of
from chaos.plan import CHUNK, GROUP_CAP, LEASE, LOCKS, QUEUE_CAP, Plan
from chaos.task_forgeries import TaskForger

_SHOWN = 5


@dataclass(frozen=True)
class Report:
    plan: Plan
    figures: dict[str, str]
    breaches: dict[str, list[str]]
    """What each check objects to."""
    forgeries: dict[str, bool]
    """Whether each was caught. They are tried only if there is no breach."""
    seconds: float
    standstill: float

    @property
    def passed(self) -> bool:
        return not any(self.breaches.values()) and all(self.forgeries.values())

    def as_text(self) -> str:
        lines = [f"{name + ':':<10}{figure}" for name, figure in self.figures.items()]
        for check, breaches in self.breaches.items():
            lines.append(
                f"BROKEN  {check}: {len(breaches)} time(s)" if breaches else f"kept    {check}"
            )
            lines += [f"          {breach:.900}" for breach in breaches[:_SHOWN]]
        lines += [f"MISSED  {what}" for what, caught in self.forgeries.items() if not caught]
        return "\n".join(f"  {line}" for line in [*lines, self._verdict()])

    def as_row(self, commit: str) -> results.Row:
        plan, caught = self.plan, sum(self.forgeries.values())
        return results.Row(
            kind=plan.title,
            command=f"`{plan.command}`",
            size=f"{plan.jobs:,} jobs, {plan.faults:,} faults",
            commit=commit,
            machine=results.machine(),
            time=f"{self.seconds:,.0f} s",
            checks=f"{self._held} of {len(self.breaches)}",
            forgeries=f"{caught} of {len(self.forgeries)}" if self.forgeries else "not tried",
            standstill=f"{self.standstill:.1f} s",
        )

    @property
    def _held(self) -> int:
        return sum(not breaches for breaches in self.breaches.values())

    def _verdict(self) -> str:
        verdict = f"{'Passed' if self.passed else 'FAILED'} in {self.seconds:.0f} s: "
        verdict += f"{self._held} of {len(self.breaches)} checks held"
        caught, tried = sum(self.forgeries.values()), len(self.forgeries)
        return verdict + (f", and they caught {caught} of {tried} forgeries." if tried else ".")


def judge(e: Evidence, began: float) -> Report:
    breaches = {check.__name__.replace("_", " "): list(check(e)) for check in checks_for(e)}
    if not e.is_complete:
        breaches["the plan was carried out"] = ["The trial did not get through it in time."]
    forgeries = {} if any(breaches.values()) else _try_forgeries(sample_of(e))
    still = max((each.seconds for each in measures.standstills(e)), default=0)
    return Report(e.plan, _figures(e, still), breaches, forgeries, time.monotonic() - began, still)


def _try_forgeries(honest: Evidence) -> dict[str, bool]:
    """A forgery counts as caught only if its check has an objection that it had not before."""
    before = {check: set(check(honest)) for check in checks_for(honest)}
    return {
        what: bool({*check(forged)} - before[check])
        for forger in (JobForger(honest), FeatureForger(honest), TaskForger(honest))
        for what, check, forged in forger.all()
    }


def _figures(e: Evidence, still: float) -> dict[str, str]:
    whole = [run for run in e.runs if not run.is_free]
    reruns = len(whole) - len({(run.n, run.attempt) for run in whole})
    excused = sum(e.cut_at(run) is not None for run in e.exposed)
    faults = Counter[str](fault.kind for fault in e.faults)
    rescued = sum(attempt.outcome == "lost" for job in e.jobs for attempt in job.history)
    harmed = sum(run.how == "harmed" for run in e.runs)
    calm_from = max((fault.ended for fault in e.faults), default=0)
    amid_faults = sum(run.started < calm_from for run in e.runs)
    locks = measures.peaks(e, jobs.Locked, "key")
    queue, group = (measures.peaks(e, jobs.Capped, field) for field in (None, "tenant"))
    sent = e.jobs_of_kind(*tasks.KINDS)
    given_up = [job for job in sent if job.state == "failed" and job.payload["fate"] != "fails"]
    figures = {
        "Jobs": f"{len(e.jobs):,} ({_tally(Counter(job.state.value for job in e.jobs))})",
        "Faults": f"{faults.total():,} ({_tally(faults)})",
        "Overlap": f"{amid_faults:,} runs began before the last fault ended",
        "Damage": (
            f"{rescued:,} claims rescued, {len(e.killed_by_jobs)} workers killed by jobs, "
            f"{harmed} runs harmed by other jobs, {e.replies_lost} replies lost"
        ),
        "Runs": f"{len(e.runs):,}, of which {reruns:,} repeated an attempt",
        "Tasks": (
            f"{len(sent):,}, of which {len(given_up):,} failed with their worker or runner, "
            f"{sum(not e.runs_of[job.payload['n']] for job in given_up):,} of them with no run"
        ),
        "Exposed": (
            f"{len(e.exposed):,} runs ({len(e.exposed) / max(len(e.runs), 1):.1%}), "
            f"of which {excused:,} were excused"
        ),
        "Stalls": f"a healthy worker stood still for at most {still:.1f} s",
        "Peaks": (
            f"locks {', '.join(f'{locks[key]} of {room}' for key, room in LOCKS.items())}; "
            f"rate {measures.rate_peak(e)} of {e.plan.rate}; "
            f"costs {measures.cost_peak(e)} of {e.plan.budget}; "
            f"queue cap {max(queue.values(), default=0)} of {QUEUE_CAP}; "
            f"group cap {max(group.values(), default=0)} of {GROUP_CAP}; "
            f"chunk {measures.largest_call(e)} of {CHUNK}"
        ),
    }
    if slowest := _slowest_resumptions(e):
        figures["Resumed"] = f"{slowest}, at worst, with a lease of {LEASE:g} s"
    return figures


def _slowest_resumptions(e: Evidence) -> str:
    in_order = sorted(measures.resumptions(e), key=lambda each: each.seconds)
    slowest = {each.fault.kind: each.seconds for each in in_order}
    return ", ".join(f"{seconds:.1f} s after {kind}" for kind, seconds in sorted(slowest.items()))


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common()) or "none"
