"""Decides after each job whether its runner is fit for the next, and whose fault a failure was."""

from collections.abc import Callable

from queuety_core import Claim, Outcome, Stopper
from queuety_worker.process_state import ProcessState, has_other_processes


class DamageControl:
    """Restores the process after a job, or calls `retire` with the reason why it cannot.

    Calls of `after_job` must not overlap, and no job may start during one.
    """

    def __init__(self, state: ProcessState, retire: Callable[[str], None]) -> None:
        self._state = state
        self._retire = retire
        self._was_idle = True

    def after_job(self, claim: Claim, outcome: Outcome, stopper: Stopper, is_idle: bool) -> Outcome:
        """Return the outcome to report. `is_idle` says that no other job is running."""
        state = self._state
        had_company, self._was_idle = not (self._was_idle and is_idle), is_idle
        # Not after every stop: a new runner has to import the jobs again.
        if stopper.has_cut_an_import:
            self._retire("was stopped halfway through an import")
        elif stopper.interrupted and (state.has_new_threads() or has_other_processes()):
            # Only the end of the process group is sure to end what the job started.
            self._retire("was stopped, and may have left threads or processes running")
        damage = None
        if outcome.kind == "error":
            damage = state.damage() or (state.change() if had_company else None)
        if damage:
            self._retire(damage)
            if had_company or not claim.alone:
                note = f"It failed after some job in its process {damage}: {outcome.failure}"
                return Outcome("suspect", outcome.started, outcome.finished, note=note, begun=True)
        if is_idle:
            state.restore()
        if closed := state.closed_output():
            self._retire(closed)
        return outcome

    def is_fit_for_job_alone(self) -> bool:
        """Check first, since a job that runs alone is charged for any failure."""
        if damage := self._state.damage():
            self._retire(damage)
        return damage is None
