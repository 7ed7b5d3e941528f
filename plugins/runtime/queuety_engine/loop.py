"""A worker's database threads. Each repeats one step, and outlasts any error."""

import logging
import math
import threading
import time

from queuety_core import Conflict, DatabaseError, DatabaseTimeout, DatabaseUnavailable

log = logging.getLogger("queuety")

MOST_BACKOFF = 1.0

_REMINDER_SECONDS = 15


class Outage:
    """Logs the database's failures and its return, without flooding."""

    def __init__(self) -> None:
        self._failed_at = -math.inf
        self._logged_at: float | None = None
        self.refused_writes = 0
        """How often the database was unavailable for a write to jobs, as when its disk is full."""

    def failed(self, error: DatabaseError, *, writing_jobs: bool = False) -> None:
        self._failed_at = now = time.monotonic()
        if writing_jobs and isinstance(error, DatabaseUnavailable):
            self.refused_writes += not isinstance(error, Conflict | DatabaseTimeout)
        if self._logged_at is None or now - self._logged_at > _REMINDER_SECONDS:
            self._logged_at = now
            log.warning("%s The worker keeps trying.", error)

    def passed(self) -> None:
        if self._logged_at and time.monotonic() - self._failed_at > MOST_BACKOFF:
            self._logged_at = None
            log.warning("The database answers again.")


class Loop:
    """A thread that calls `step` until it is stopped, and backs off after an error."""

    patience: float | None = None
    """How long a step may take before it counts as stuck. By default, that goes by the lease."""
    is_replaceable = False
    """Whether `replace_thread` is safe, and worth it as soon as a step is late."""
    writes_jobs = False
    """Whether its failures show that other workers may be unable to renew their leases."""

    def __init__(self, outage: Outage, name: str = "") -> None:
        self.outage = outage
        self._stopped = threading.Event()
        self._woken = threading.Event()
        self.name = name or type(self).__name__.lower()
        self._thread = self._new_thread()
        self.busy_since = math.inf
        """When the work in hand began, on the monotonic clock. Infinite between steps."""

    def step(self) -> float:
        """Do what is due, and return the seconds to sleep unless woken."""
        raise NotImplementedError

    def finish(self) -> None:
        """Clean up, on the service's own thread."""

    def start(self) -> None:
        self._thread.start()

    def replace_thread(self) -> threading.Thread:
        """Go on in a new thread, and return the old one, which ends if its step ever does."""
        old, self._thread, self.busy_since = self._thread, self._new_thread(), math.inf
        self._thread.start()
        return old

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()

    def join(self, timeout: float) -> bool:
        """Wait for the thread to end, and return whether it has."""
        if self._thread.is_alive():
            self._thread.join(timeout)
        return not self._thread.is_alive()

    def _new_thread(self) -> threading.Thread:
        return threading.Thread(target=self._run, name=f"queuety-{self.name}", daemon=True)

    def _run(self) -> None:
        backoff = 0.0
        while not self._stopped.is_set():
            self._woken.clear()
            self.busy_since = time.monotonic()
            try:
                pause, backoff = self.step(), 0.0
            except BaseException as error:  # A plugin's sys.exit() must not end the thread.
                if isinstance(error, DatabaseError):
                    self.outage.failed(error, writing_jobs=self.writes_jobs)
                else:
                    log.exception("The worker's %s failed, and goes on.", self.name)
                pause, backoff = 0, min(2 * backoff + 0.025, MOST_BACKOFF)
            if threading.current_thread() is not self._thread:
                return
            self.busy_since = math.inf
            if backoff:
                self._stopped.wait(backoff)
            elif pause > 0 and not self._stopped.is_set():
                self._woken.wait(min(pause, 3600))
        try:
            self.finish()
        except DatabaseError as error:
            log.warning("%s", error)
