"""Judges the evidence, and words the verdict with the figures behind it."""

import os
import platform
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from chaos import jobs, measures
from chaos.checks import checks_for
from chaos.evidence import Evidence
from chaos.forgeries import Forger, sample_of
from chaos.plan import GROUP_CAP, LEASE, LOCKS, QUEUE_CAP, Plan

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

    def as_markdown(self) -> str:
        plan = self.plan
        broken = [f"- Broken: {check}." for check, breaches in self.breaches.items() if breaches]
        return "\n".join(
            [
                f"## {plan.title}\n",
                f"Seed {plan.seed}, {plan.jobs:,} jobs and {plan.faults:,} faults.",
                f"{self._verdict()}\n",
                *(f"- {name}: {figure}." for name, figure in self.figures.items()),
                *broken,
            ]
        )

    def _verdict(self) -> str:
        kept = sum(not breaches for breaches in self.breaches.values())
        verdict = f"{'Passed' if self.passed else 'FAILED'} in {self.seconds:.0f} s: "
        verdict += f"{kept} of {len(self.breaches)} checks held"
        caught, tried = sum(self.forgeries.values()), len(self.forgeries)
        return verdict + (f", and they caught {caught} of {tried} forgeries." if tried else ".")


def judge(e: Evidence, began: float) -> Report:
    breaches = {check.__name__.replace("_", " "): list(check(e)) for check in checks_for(e)}
    if not e.is_complete:
        breaches["the plan was carried out"] = ["The trial did not get through it in time."]
    forgeries = {} if any(breaches.values()) else _try_forgeries(sample_of(e))
    return Report(e.plan, _figures(e), breaches, forgeries, time.monotonic() - began)


def record(reports: Sequence[Report], command: str) -> str:
    """Return a Markdown page that is worth keeping."""
    git = ["git", "describe", "--always", "--dirty"]
    commit = subprocess.run(git, cwd=Path(__file__).parent, capture_output=True, text=True).stdout
    heading = (
        f"# Record of a chaos run\n\n`{command}` on {time.strftime('%Y-%m-%d')}, at commit "
        f"{commit.strip() or 'unknown'}, with Python {platform.python_version()} on "
        f"{platform.system()} and {os.cpu_count()} cores."
    )
    return "\n\n".join([heading, *(report.as_markdown() for report in reports)]) + "\n"


def _try_forgeries(honest: Evidence) -> dict[str, bool]:
    """A forgery counts as caught only if its check has an objection that it had not before."""
    before = {check: set(check(honest)) for check in checks_for(honest)}
    return {
        what: bool({*check(forged)} - before[check]) for what, check, forged in Forger(honest).all()
    }


def _figures(e: Evidence) -> dict[str, str]:
    whole = [run for run in e.runs if run.how != "waited"]
    reruns = len(whole) - len({(run.n, run.attempt) for run in whole})
    excused = sum(e.cut_at(run) is not None for run in e.exposed)
    faults = Counter[str](fault.kind for fault in e.faults)
    rescued = sum(attempt.outcome == "lost" for job in e.jobs for attempt in job.history)
    harmed = sum(run.how == "harmed" for run in e.runs)
    calm_from = max((fault.ended for fault in e.faults), default=0)
    amid_faults = sum(run.started < calm_from for run in e.runs)
    locks = measures.peaks(e, jobs.Locked, "key")
    queue, group = (measures.peaks(e, jobs.Capped, field) for field in (None, "tenant"))
    still = max((each.seconds for each in measures.standstills(e)), default=0)
    figures = {
        "Jobs": f"{len(e.jobs):,} ({_tally(Counter(job.state.value for job in e.jobs))})",
        "Faults": f"{faults.total():,} ({_tally(faults)})",
        "Overlap": f"{amid_faults:,} runs began before the last fault ended",
        "Damage": (
            f"{rescued:,} claims rescued, {len(e.killed_by_jobs)} workers killed by jobs, "
            f"{harmed} runs harmed by other jobs, {e.replies_lost} replies lost"
        ),
        "Runs": f"{len(e.runs):,}, of which {reruns:,} repeated an attempt",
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
            f"group cap {max(group.values(), default=0)} of {GROUP_CAP}"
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
