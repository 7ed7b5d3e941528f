"""Turns a claim into an outcome. It never writes the job's row."""

import contextlib
import contextvars
import functools
import json
import logging
import time
import traceback
from collections.abc import Callable, Collection, Iterable, Sequence
from types import SimpleNamespace
from typing import Any, TypeVar

from queuety_core.app.context import active_apps
from queuety_core.app.queuety import Queuety
from queuety_core.base.arguments import storable
from queuety_core.base.errors import (
    Blocked,
    InvalidArgument,
    InvalidState,
    JobFailed,
    JobTimeout,
    PayloadError,
)
from queuety_core.jobs import registry
from queuety_core.jobs.decorators import refuse_outer_decorators
from queuety_core.jobs.registry import Registration, by_name
from queuety_core.model.backoff import backoff_seconds
from queuety_core.model.control import Cancel, Defer, Fail, Interrupt, Skip, Wait
from queuety_core.model.extensions import OpenTransaction
from queuety_core.model.keys import FAILED_HOOK, UNKNOWN_JOB
from queuety_core.model.needs import missing_plugin
from queuety_core.model.outcomes import UNFIT_RETRY, Failure, Outcome, Writer
from queuety_core.model.rows import Claim, options_in
from queuety_core.protocols import Middleware
from queuety_core.running.configured_middleware import resolve_layers
from queuety_core.running.deadline import RunDeadline
from queuety_core.running.host import Host
from queuety_core.running.middleware_chain import MiddlewareChain
from queuety_core.running.run import Run, active_run
from queuety_core.running.run_texts import RunTexts
from queuety_core.running.stopper import Stopper

T = TypeVar("T")

log = logging.getLogger("queuety")

_NO_DETAILS = Outcome("done")[3:]
"""The fields after `finished`. Calling `Outcome` to fill them in is slow for the commonest case."""


class Pipeline:
    """Runs claimed jobs: decodes each payload, calls the middleware and `handle`, and judges."""

    format_exception: Writer | None = None
    """What writes the traceback of a failed run, in place of `traceback.format_exception`."""

    def __init__(self, app: Queuety, passes: tuple[type[BaseException], ...] = ()) -> None:
        """`passes` are the exceptions that belong to the calling program, not to the job."""
        refuse_outer_decorators(app.settings.imports)
        self._app = app
        self._passes = passes
        offers = app.plugins.hook.queuety_global_middleware(app=app)
        everywhere = [layer for offer in offers for layer in offer]
        self._layers = resolve_layers(app.settings, app.plugins, everywhere)
        self._scopes = app.plugins.hook.queuety_run_scope(app=app)
        self._timeout = app.settings.worker.timeout
        self.names: Collection[str] = by_name.keys()
        """Those of the jobs that it can run."""
        self._result_limit = app.settings.max_payload_bytes

    @property
    def queues(self) -> list[str]:
        """The queues that those jobs name."""
        return registry.queues()

    def run(self, claim: Claim, host: Host, stopper: Stopper) -> Outcome:
        """Run the job, in a context of its own so that it leaves no context variable behind."""
        if self._scopes:
            return contextvars.copy_context().run(self._scoped, self._run, claim, host, stopper)
        return contextvars.copy_context().run(self._run, claim, host, stopper)

    def record_crash(self, claim: Claim, host: Host, crash: Outcome) -> Outcome:
        """Complete the outcome of a run whose process died, and tell the plugins of it.

        The supervisor imports no job, so it cannot know a class's backoff or attempts.
        """
        return contextvars.copy_context().run(self._scoped, self._record_crash, claim, host, crash)

    def preview(self, claim: Claim, host: Host, look: Callable[[Run, Any], T]) -> T | None:
        """Build a job and its middleware, run neither, and call `look` with the run and the job."""
        try:
            seen: T = contextvars.copy_context().run(self._scoped, self._preview, claim, host, look)
            return seen
        except (Exception, Defer, Wait, Skip, Cancel, SystemExit):
            return None  # The job meets the same trouble when it runs, and reports it then.

    def admit(self, run: Run, job: Any) -> Any:
        """A `look` for `preview`: return the job if its options' middleware lets it run now."""
        passed: list[Any] = []
        last = SimpleNamespace(handle=lambda job, next: passed.append(job))
        if not missing_plugin(options_in(run.claim), run.plugins.loaded):
            layers = (*self._option_layers(run.options), last)
            MiddlewareChain(run, run.stopper).through(layers, job)
        return passed[0] if passed else None

    def run_together(
        self, claims: Sequence[Claim], job: Any, host: Host, stopper: Stopper
    ) -> Outcome | list[Outcome]:
        """Return each claim's outcome, from the value or exception that `handle` lists for it.

        If the run gives no list, return its own outcome, which is charged to nobody.
        """

        def work() -> Outcome | list[Outcome]:
            shared, kind = self._enter(claims[0], host, stopper), by_name[claims[0].name]
            shared.together, shared.job = claims, job
            if (outcome := self._run(claims[0], host, stopper, shared)).kind != "done":
                return outcome
            outcomes: list[Outcome] = []
            for claim, value in zip(claims, shared._values, strict=False):
                chain = MiddlewareChain(run := self._enter(claim, host, stopper), stopper)
                run._parts[RunTexts], run._sequel = shared._texts, shared._sequel
                chain.begun, chain.result = True, value
                if isinstance(value, BaseException):
                    own = self._raised(kind, run, chain, stopper, value)
                else:
                    own = self._returned(kind, chain, stopper)
                outcomes.append(own if outcomes else own._replace(attached=outcome.attached))
            return outcomes or outcome

        return contextvars.copy_context().run(lambda: self._scoped(work))

    def _scoped(self, work: Callable[..., T], *arguments: Any) -> T:
        if not self._scopes:
            return work(*arguments)
        with contextlib.ExitStack() as stack:
            for scope in self._scopes:
                stack.enter_context(scope())
            return work(*arguments)

    def _enter(self, claim: Claim, host: Host, stopper: Stopper) -> Run:
        run = Run(self._app, claim, host, stopper)
        active_run.set(run)
        active_apps.set((self._app,))
        return run

    def _record_crash(self, claim: Claim, host: Host, crash: Outcome) -> Outcome:
        kind = by_name.get(claim.name.removesuffix(FAILED_HOOK))
        run = self._enter(claim, host, Stopper())
        return self._charge(kind, run, crash, None) if kind else crash

    def _run(self, claim: Claim, host: Host, stopper: Stopper, run: Run | None = None) -> Outcome:
        run = run or self._enter(claim, host, stopper)
        kind = by_name.get(claim.name.removesuffix(FAILED_HOOK))
        if claim.options_json and (name := missing_plugin(options_in(claim), run.plugins.loaded)):
            note = f'It needs a worker that has the plugin "{name}".'
            return Outcome("deferred", note=note, delay=UNFIT_RETRY, waits_for="code")
        if kind is None:
            return _unknown(claim.name)
        chain = MiddlewareChain(run, stopper)
        try:
            try:
                stopper.armed = True
                if self._timeout is None:
                    outcome = self._perform(kind, claim, run, chain)
                else:
                    tell_host = functools.partial(host.set_deadline, claim)
                    with RunDeadline(stopper, self._timeout, tell_host):
                        outcome = self._perform(kind, claim, run, chain)
            finally:
                stopper.armed = False
                left_open = run._completion and _roll_back_if_open(run._completion)
            if left_open:
                raise InvalidState("The job called complete(), but did not commit its transaction.")
        except self._passes:
            raise
        except BaseException as error:
            outcome = self._raised(kind, run, chain, stopper, error)
            traceback.clear_frames(error.__traceback__)
        # A job that did all its work is done, or a retry would do that work again.
        if stopper.cancelled and (outcome or not stopper.has_finished):
            return Outcome("cancelled", stopper.started, time.monotonic(), begun=chain.begun)
        outcome = outcome or self._returned(kind, chain, stopper)
        return outcome._replace(attached=run._attached) if run._attached else outcome

    def _perform(
        self, kind: Registration, claim: Claim, run: Run, chain: MiddlewareChain
    ) -> Outcome | None:
        if claim.name != kind.name:
            _call_failed_hook(kind, claim, run, chain)
            return None
        if run.together:
            run.middleware = self._layers_of(kind, claim, run.job)
            run._values, chain.result = chain.through(run.middleware, run.job) or (), None
            return None
        try:
            job = kind.fields.decode(claim.payload, claim.payload_marks, self._app.codec)
        except PayloadError as error:
            failure = Failure.of(error, run.filtered)
            note = f"Its payload does not fit, so it waits for newer code. {failure.message}"
            return Outcome("unfit", note=storable(note), failure=failure)
        layers = self._layers_of(kind, claim, job)
        if claim.options_json:
            layers = self._option_layers(run.options) + layers
        run.middleware, run.job = layers, job
        chain.through(layers, job)
        return None

    def _layers_of(self, kind: Registration, claim: Claim, job: Any) -> tuple[Middleware, ...]:
        layers = self._layers(claim.name, claim.queue) + kind.middleware
        own = getattr(job, "middleware", None)
        return layers + _as_layers(kind, own) if own else layers

    def _preview(self, claim: Claim, host: Host, look: Callable[[Run, Any], T]) -> T:
        run, kind = self._enter(claim, host, Stopper()), by_name[claim.name]
        job = kind.fields.decode(claim.payload, claim.payload_marks, self._app.codec)
        run.middleware = self._layers_of(kind, claim, job)
        return look(run, job)

    def _option_layers(self, names: Iterable[str]) -> tuple[Middleware, ...]:
        options = self._app.plugins._options
        for name in set(names).difference(options):
            note = f'It needs a worker that has a plugin for the option "{name}".'
            raise Defer(UNFIT_RETRY, note, waits_for="code")
        return tuple(layer for name in sorted(names) if (layer := options[name].middleware))

    def _returned(self, kind: Registration, chain: MiddlewareChain, stopper: Stopper) -> Outcome:
        times = stopper.started, time.monotonic()
        if chain.short_circuit and not chain.begun:
            return Outcome("skipped", *times, note=chain.short_circuit)
        if chain.result is None:
            return tuple.__new__(Outcome, ("done", *times, *_NO_DETAILS))
        try:
            text, marks = self._app.codec.encode_result(
                chain.result, self._result_limit, kind.return_type
            )
        except BaseException as error:
            reason = Failure.of(error, active_run.get().filtered).message
            traceback.clear_frames(error.__traceback__)  # Or a later job would free the result.
            return Outcome("done", *times).without_result(reason)
        return Outcome("done", *times, text, result_marks=marks)

    def _raised(
        self,
        kind: Registration,
        run: Run,
        chain: MiddlewareChain,
        stopper: Stopper,
        error: BaseException,
    ) -> Outcome:
        base = Outcome("deferred", stopper.started, time.monotonic(), begun=chain.begun)
        if stopper.cancelled:
            return base
        if isinstance(error, BaseExceptionGroup):
            error = _choice_in(error) or error
        if isinstance(error, Defer | Wait | Skip | Cancel):
            reason = storable(run.filtered(str(error.reason)))
            if isinstance(error, Defer):
                deferred = base._replace(delay=error.seconds, waits_for=error.waits_for)
                return deferred._replace(note=reason or "It was deferred.")
            if isinstance(error, Wait):
                parked = base._replace(wait_key=error.key, waits_for=error.waits_for)
                return parked._replace(delay=error.timeout, note=reason, cost=error.cost)
            if isinstance(error, Cancel):
                return base._replace(kind="cancelled", note=reason or None)
            who = chain.skipped[1] if chain.skipped else kind.name
            return base._replace(kind="skipped", note=storable(f"{who}: {reason or 'skipped'}"))
        if isinstance(error, Interrupt):
            # The block that would have turned it into JobTimeout is in another task or thread.
            error = JobTimeout("The job ran past its limit.").with_traceback(error.__traceback__)
        failed = base._replace(
            kind="failed" if isinstance(error, Fail) else "error",
            failure=Failure.of(error, run.filtered, self.format_exception),
            waits_for=error.waits_for if isinstance(error, Blocked) else None,
        )
        return failed if run.together else self._charge(kind, run, failed, error)

    def _charge(
        self, kind: Registration, run: Run, outcome: Outcome, error: BaseException | None
    ) -> Outcome:
        """Add to a failure what only the job's class knows."""
        try:
            failure = JobFailed(*outcome.failure or ("", ""))
            self._app.plugins.hook.queuety_attempt_failed(error=failure, exception=error)
        except self._passes:
            raise
        except BaseException:
            log.exception("A plugin's queuety_attempt_failed hook raised.")
        outcome = outcome._replace(
            delay=backoff_seconds(kind.defaults.backoff, run.attempt),
            max_attempts=kind.defaults.max_attempts,
            has_failed_hook=kind.has_failed_hook,
        )
        return outcome._replace(**run._sequel) if run._sequel else outcome


def _roll_back_if_open(transaction: OpenTransaction) -> bool:
    """A `complete` that was never committed locks the job's row, and settling would wait on it."""
    if not transaction.is_open():
        return False
    with contextlib.suppress(Exception):
        transaction.rollback()
    return True


def _as_layers(kind: Registration, own: Any) -> tuple[Middleware, ...]:
    found = own() if callable(own) else None
    try:
        layers = iter(found)  # type: ignore[arg-type]
    except TypeError:
        problem = f"{kind.name}.middleware must be a method that returns a list of middleware."
        raise InvalidArgument(problem) from None
    return tuple(layers)


def _choice_in(group: BaseExceptionGroup[Any]) -> BaseException | None:
    """Return the outcome that a job chose inside a task group, unless something else went wrong."""
    chosen: Any
    chosen, others = group.split((Defer, Wait, Skip, Cancel, Fail))
    while isinstance(chosen, BaseExceptionGroup):
        chosen = chosen.exceptions[0]
    return None if others else chosen


def _unknown(name: str) -> Outcome:
    message = f"No worker knows the job {name!r}. It waits for one that imports it."
    failure = Failure("UnknownJob", message)
    key = UNKNOWN_JOB + name
    return Outcome("deferred", note=message, failure=failure, wait_key=key, waits_for="code")


def _call_failed_hook(kind: Registration, claim: Claim, run: Run, chain: MiddlewareChain) -> None:
    """Call `failed()`, with `current()` describing the job that failed."""
    if not kind.has_failed_hook:
        return
    origin = run.meta
    id, meta = origin["id"], json.loads(origin["meta"] or "{}")
    with run.acting_for(id, kind.name, meta=meta, group=origin["group"], attempt=origin["attempt"]):
        job = _best_instance(kind, claim, run)  # It may raise `Defer`, to be tried again.
        try:
            chain.awaited(job.failed(JobFailed(*origin["error"])))
        except (Exception, Skip, Cancel, Defer):
            log.exception("failed() of job %d, %s, raised.", id, kind.name)


def _best_instance(kind: Registration, claim: Claim, run: Run) -> Any:
    """Build the job; or, if not fitting is why it failed, one that has the fields as stored."""
    with contextlib.suppress(PayloadError):
        return kind.fields.decode(claim.payload, claim.payload_marks, run.app.codec)
    job: object = object.__new__(kind.cls)
    vars(job).update(json.loads(claim.payload))
    return job
