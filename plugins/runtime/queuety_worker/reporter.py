"""Reports each settled run: a line in the log, and a call of the plugins' observers."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from queuety_core import (
    Claim,
    Outcome,
    RunCounter,
    RunReport,
    RunTally,
    State,
    is_failed_hook,
    one_line,
)

log = logging.getLogger("queuety.jobs")

T = TypeVar("T")
IsKept = Callable[[str | None], bool]


class Reporter:
    """Tells the log and the plugins' observers about settled runs."""

    def __init__(
        self,
        observers: Sequence[Callable[[Sequence[RunReport]], None] | RunCounter],
        is_kept: IsKept,
    ) -> None:
        self._is_kept = is_kept
        self._observers = [one for one in observers if not isinstance(one, RunCounter)]
        self._counters = [one.add for one in observers if isinstance(one, RunCounter)]

    def report(self, runs: Sequence[tuple[Claim, Outcome]], states: dict[int, State]) -> None:
        everything = self._observers or log.isEnabledFor(logging.INFO)
        reports = [
            _report(claim, outcome, states[claim.id])
            for claim, outcome in runs
            if (everything or outcome.failure)
            and claim.id in states
            and _is_news(claim, outcome, self._is_kept)
        ]
        for report in reports:
            _log(report)
        if reports:
            _tell(self._observers, reports)
        if self._counters and (tallies := _tallies(runs, states)):
            _tell(self._counters, tallies)


def _tell(observers: Sequence[Callable[[T], None]], news: T) -> None:
    for observer in observers:
        try:
            observer(news)
        except BaseException:
            log.exception("A plugin's run observer raised.")


def _tallies(
    runs: Sequence[tuple[Claim, Outcome]], states: dict[int, State]
) -> dict[str, RunTally]:
    """Count the runs that were done, failed or skipped. Every job passes through this loop."""
    tallies, done = defaultdict[str, RunTally](RunTally), State.DONE
    for claim, outcome in runs:
        job = claim.id
        if states.get(job) is not done:
            if job not in states or not (outcome.kind == "skipped" or _has_failed(outcome)):
                continue
            tallies[claim.name].failed += outcome.kind != "skipped"
        tally, started, finished = tallies[claim.name], outcome.started, outcome.finished
        tally.ids.append(job)
        tally.seconds.append(finished - started if started and finished else 0.0)
    return {name: tally for name, tally in tallies.items() if not is_failed_hook(name)}


def _has_failed(outcome: Outcome) -> bool:
    """A middleware may defer a job whose `handle` has raised. An unknown job never started."""
    has_raised = bool(outcome.failure and outcome.started)
    return has_raised and outcome.kind in ("error", "failed", "deferred")


def _is_news(claim: Claim, outcome: Outcome, is_kept: IsKept) -> bool:
    """Leave out jobs that were handed back or parked unstarted, and calls of `failed()`."""
    if is_kept(outcome.wait_key):
        return False
    return bool(outcome.finished or outcome.failure) and not is_failed_hook(claim.name)


def _report(claim: Claim, outcome: Outcome, state: State) -> RunReport:
    failure = None if state is State.DONE else outcome.failure
    return RunReport(
        claim.id,
        claim.name,
        claim.queue,
        claim.attempts + 1,
        "done" if state is State.DONE else outcome.kind,
        state,
        outcome.finished - outcome.started if outcome.started and outcome.finished else 0.0,
        str(failure) if failure else outcome.note,
        failure.traceback if failure else None,
    )


def _log(run: RunReport) -> None:
    if run.outcome in ("error", "failed") and run.state is not State.CANCELLED:
        fate = "for good" if run.state is State.FAILED else "and will be tried again"
        mark, level, text = "✗", logging.WARNING, f"failed on attempt {run.attempt}, {fate}"
    elif run.state is State.DONE:
        mark, level, text = "✓", logging.INFO, f"done in {run.seconds * 1000:.1f} ms"
    else:
        level = logging.INFO if run.traceback is None else logging.WARNING
        mark, text = "✗" if run.state is State.FAILED else "·", run.state.value
    detail = f": {one_line(run.detail[:500])}" if run.detail else ""
    log.log(
        level, "%s %d %s %s%s", mark, run.id, one_line(run.name), text, detail, extra={"job": run}
    )
