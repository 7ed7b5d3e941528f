"""`process_next`: claims, runs and settles one job in the calling process."""

import threading
import time
from collections.abc import Collection, Sequence

from queuety_core import (
    Claim,
    ClaimKey,
    JobNotFound,
    JobRecord,
    Outcome,
    Pipeline,
    Queuety,
    State,
    Stopper,
    TimeLimit,
    as_name,
    is_failed_hook,
)
from queuety_engine import Engine
from queuety_worker import signals


def process_next(app: Queuety, queue: str = "default") -> JobRecord | None:
    """Run one job that this process knows, and the `failed()` calls that are due."""
    queue, host = as_name(queue, "queue"), _InlineHost(app, app.part(_pipeline))
    host.catch_up()
    try:
        return _next_record(app, host, queue)
    finally:
        host.engine.stop()


def _pipeline(app: Queuety) -> Pipeline:
    app.import_jobs()
    return Pipeline(app, passes=(KeyboardInterrupt,))


def _next_record(app: Queuety, host: "_InlineHost", queue: str) -> JobRecord | None:
    engine = host.engine
    while claims := engine.claim(queue, 1):
        outcome = host.run(claim := claims[0])
        if queue in engine.caps:
            app.driver.announce()
        if is_failed_hook(claim.name) or claim.name not in host.pipeline.names:
            continue
        try:
            record = app.get(claim.id)
        except JobNotFound:
            return None
        if record.state is State.FAILED and outcome.has_failed_hook:
            _call_failed_hook(host, engine.claim(queue, 1))
        return record
    return None


def _call_failed_hook(host: "_InlineHost", claims: Sequence[Claim]) -> None:
    """Run the job that calls `failed()`. It heads its queue, unless a worker was quicker."""
    if claims and is_failed_hook(claims[0].name):
        host.run(claims[0])
    else:
        host.engine.hand_back(claims)
        host.engine.flush()


class _InlineHost:
    """Does for one job at a time what a supervisor would. It can interrupt, but not kill."""

    def __init__(self, app: Queuety, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.engine = engine = Engine(app, self._stop)
        self.send, self.unsent, self.set_progress = engine.send, engine.unsent, engine.set_progress
        self.ask = engine.ask_now
        self._app = app
        self._has_started = False
        self._running: dict[ClaimKey, Stopper] = {}
        self._alarm: threading.Timer | None = None

    def catch_up(self) -> None:
        self.engine.rescue()
        self.engine.poll(self.pipeline.names)
        due = self._app.driver.next_due()
        if due is not None and due <= 0 and (run_timers := self.engine.expire()):
            run_timers()

    def run(self, claim: Claim) -> Outcome:
        self._running = {ClaimKey.of(claim): (stopper := Stopper())}
        outcome = Outcome("returned", stopper.started, note="It was interrupted.", begun=True)
        try:
            if not self._has_started:  # Threads cost more than a look at an empty queue does.
                self._has_started = True
                self.engine.start()
            with signals.on_interrupt(stopper.deliver):
                outcome = self.pipeline.run(claim, self, stopper)
        finally:
            self.set_deadline(claim, None)
            self._running = {}
            self.engine.flush([(claim, outcome)])
        return outcome

    def set_deadline(self, claim: Claim, deadline: TimeLimit | None) -> None:
        if not (stopper := self._running.get(ClaimKey.of(claim))):
            return  # This thread has outlived its job.
        if self._alarm:
            self._alarm.cancel()
        if deadline:
            seconds = min(deadline.at - time.monotonic(), threading.TIMEOUT_MAX)
            self._alarm = alarm = threading.Timer(seconds, stopper.poke)
            alarm.name, alarm.daemon = "queuety-deadline", True
            alarm.start()

    def _stop(self, claims: Collection[ClaimKey]) -> None:
        for stopper in filter(None, map(self._running.get, claims)):
            stopper.cancelled = True
            stopper.poke()
