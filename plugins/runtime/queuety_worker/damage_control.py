"""Decides after each job whether its runner is fit for the next, and whose fault a failure was."""

import os
import time
from collections.abc import Callable

from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import Claim
from queuety_core.running.stopper import Stopper
from queuety_worker.process_state import ProcessState, Severity

_CHECK_SECONDS = 0.01
_QUICK_SECONDS = 0.0001
_RUNS_BEFORE_TRUST = 200


class DamageControl:
    """Checks the process after a job, and restores it or calls `retire` with the reason.

    The full check costs more than a quick job. So it follows each job that did not succeed, and
    otherwise comes every 10 ms, with a short check after each job. Even that would add a sixth to
    a job that does next to nothing. So a runner with one thread leaves it out between such jobs of
    one name, once 200 in a row have left nothing behind.

    A job that fails in damage that may be another's is not charged. Calls of `after_job` must not
    overlap, and no job may start during one.
    """

    def __init__(self, state: ProcessState, retire: Callable[[str], None], is_serial: bool) -> None:
        self._state = state
        self._retire = retire
        self._is_serial = is_serial
        self._check_at = 0.0
        self._is_clean = True
        """Whether no job has ended since the process was last restored in full."""
        self._name = ""
        self._tidy_runs = 0
        """How many jobs of that name in a row have left nothing behind."""
        self._untidy_names: set[str] = set()

    def before_job(self, name: str) -> None:
        if name != self._name:
            if self._tidy_runs >= _RUNS_BEFORE_TRUST:
                self._check_briefly()
            self._name, self._tidy_runs = name, 0

    def after_job(self, claim: Claim, outcome: Outcome, stopper: Stopper, is_idle: bool) -> Outcome:
        """Return the outcome to report. `is_idle` says that no other job is running."""
        state, was_clean, self._is_clean = self._state, self._is_clean, False
        state.restore_signal_actions()
        now = outcome.finished or time.monotonic()
        if outcome.kind == "done" and not stopper.interrupted:
            is_trusted = self._tidy_runs >= _RUNS_BEFORE_TRUST
            is_due = now >= self._check_at
            if is_trusted and not is_due and now - stopper.started < _QUICK_SECONDS:
                return outcome
            if (not is_idle or self._check_briefly()) and not is_due:
                return outcome
        self._check_at = time.monotonic() + _CHECK_SECONDS
        damage = state.damage()
        was_stopped = stopper.interrupted or stopper.cancelled
        if was_stopped and not damage and (state.has_new_threads() or _has_other_processes()):
            # Only the end of the process group is sure to end what the job started.
            self._retire("was stopped, and may have left threads or processes running")
        elif was_stopped and damage:
            self._retire(damage.what)
        if is_idle:
            state.restore()
            self._is_clean = True
        if damage is None:
            return outcome
        has_failed = outcome.kind == "error"
        # While other jobs run, a change may be one that a job still needs, and will undo itself.
        must_go = state.damage() is not None if is_idle else has_failed
        if must_go or damage.severity is Severity.REPLACE:
            self._retire(damage.what)
        if has_failed and not claim.alone and not (was_clean and is_idle):
            note = f"It failed after some job in its process {damage.what}: {outcome.failure}"
            return Outcome("suspect", outcome.started, outcome.finished, note=note, begun=True)
        return outcome

    def is_fit_for_job_alone(self) -> bool:
        """Restore and check in full, since a job that runs alone is charged for any failure."""
        self._state.restore()
        if damage := self._state.damage():
            self._retire(damage.what)
        return damage is None

    def _check_briefly(self) -> bool:
        """Undo the usual changes, and return whether there were none."""
        if not (is_tidy := self._state.restore_common()):
            self._untidy_names.add(self._name)
        may_trust = self._is_serial and self._name not in self._untidy_names
        self._tidy_runs = self._tidy_runs + 1 if may_trust else 0
        return is_tidy


def _has_other_processes() -> bool:
    """Whether any other process is in this runner's process group."""
    import psutil

    def group_of(pid: int) -> int | None:
        try:
            return os.getpgid(pid)
        except OSError:
            return None

    return any(group_of(pid) == os.getpid() != pid for pid in psutil.pids() if pid)
