"""`process_next`: claims, runs and settles one task in the calling process."""

import threading
import time
from collections.abc import Collection, Sequence

from queuety_core import (
    Claim,
    ClaimKey,
    JobRecord,
    Outcome,
    Pipeline,
    Query,
    Queuety,
    State,
    Stopper,
    TimeLimit,
    as_name,
    is_failed_hook,
)
from queuety_engine import Engine
from queuety_worker import signals
from queuety_worker.bundles import Bundle, Bundling, bundlings_of, run_bundle
from queuety_worker.late_starts import late_starts
from queuety_worker.recall import recall

_MOST_PASSED_OVER = 256


def process_next(app: Queuety, queue: str = "default") -> JobRecord | None:
    """Run one job that this process knows, and the `failed()` calls that are due."""
    return next(iter(process_task(app, queue)), None)


def process_task(app: Queuety, queue: str) -> list[JobRecord]:
    """As `process_next`, but return the other jobs of its bundle too."""
    queue, host = as_name(queue, "queue"), _InlineHost(app, app.part(_pipeline))
    host.catch_up()
    try:
        return _next_records(app, host, queue)
    finally:
        late_starts.discard(host.engine)
        host.engine.stop()


def _pipeline(app: Queuety) -> Pipeline:
    app.import_jobs()
    return Pipeline(app, passes=(KeyboardInterrupt,))


def _next_records(app: Queuety, host: "_InlineHost", queue: str) -> list[JobRecord]:
    engine = host.engine
    while claims := engine.claim(queue, 1):
        name = claims[0].name
        bundling = None if claims[0].alone else bundlings_of(app).get(name)
        bundle = _gather(engine, claims[0], bundling.size) if bundling else Bundle(claims)
        outcomes = host.run(bundle, bundling)
        if queue in engine.caps:
            app.driver.announce([queue])
        if is_failed_hook(name) or name not in host.pipeline.names:
            continue
        records = app.records(Query(ids=[*outcomes], order="id"))
        for record in records:
            if record.state is State.FAILED and outcomes[record.id].has_failed_hook:
                _call_failed_hook(host, engine.claim(queue, 1))
        return sorted(records, key=lambda record: record.id != claims[0].id)
    return []


def _gather(engine: Engine, first: Claim, size: int) -> Bundle:
    """Add the jobs of that name that are ready and near the head of the queue. It does not wait."""
    bundle, others = Bundle([first]), list[Claim]()
    if engine.app.is_kept(first.wait_key):
        engine.ask_now([recall(first, size - 1)])
    while (room := size - len(bundle.claims)) and len(others) < _MOST_PASSED_OVER:
        if not (claims := engine.claim(first.queue, room)):
            break
        for claim in claims:
            (bundle.add if claim.name == first.name and not claim.alone else others.append)(claim)
    if others:
        engine.hand_back(others)
        engine.flush()
    return bundle


def _call_failed_hook(host: "_InlineHost", claims: Sequence[Claim]) -> None:
    """Run the job that calls `failed()`. It heads its queue, unless a worker was quicker."""
    if claims and is_failed_hook(claims[0].name):
        host.run(Bundle([*claims]))
    else:
        host.engine.hand_back(claims)
        host.engine.flush()


class _InlineHost:
    """Does for one task at a time what a supervisor would. It can interrupt, but not kill."""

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

    def run(self, bundle: Bundle, bundling: Bundling | None = None) -> dict[int, Outcome]:
        """Run the bundle and its sequels, and return the outcomes by job."""
        settled: dict[int, Outcome] = {}
        task: Bundle | None = bundle
        while task:
            claims, stopper = task.claims, Stopper()
            self._running = dict.fromkeys(ClaimKey.of_all(claims), stopper)
            cut_short = Outcome("returned", stopper.started, note="It was interrupted.", begun=True)
            runs = [(claim, cut_short) for claim in claims + task.rest]
            try:
                if not self._has_started:
                    self._has_started = True
                    late_starts.add(self.engine)
                with signals.on_interrupt(stopper.deliver):
                    outcomes = run_bundle(bundling, self.pipeline, claims, self, stopper)
                task.stopped = set(claims if stopper.cancelled else ())
                runs, task = task.after(outcomes)
            finally:
                self.set_deadline(claims[0], None)
                self._running = {}
                self.engine.flush(runs)
            settled |= {claim.id: outcome for claim, outcome in runs}
        return settled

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
        running = self._running
        if running and all(key in claims for key in running):
            stopper = next(iter(running.values()))
            stopper.cancelled = True
            stopper.poke()
