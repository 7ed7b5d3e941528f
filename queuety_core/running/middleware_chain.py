"""One pass through a job's middleware, down to `handle`."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from queuety_core.base.errors import InvalidArgument
from queuety_core.model.control import Skip
from queuety_core.protocols import Middleware
from queuety_core.running.run import Run
from queuety_core.running.stopper import Stopper


class MiddlewareChain:
    """Calls the layers in turn, and notes what the outcome must know."""

    begun = False
    result: Any = None
    short_circuit: str | None = None
    """A sentence about the layer that returned without going on, if one did."""
    skipped: tuple[Skip, str] | None = None
    """The last `Skip` that was raised, and who raised it."""

    def __init__(self, run: Run, stopper: Stopper) -> None:
        self._run = run
        self._stopper = stopper

    def through(self, layers: Sequence[Middleware], job: Any) -> Any:
        try:
            if layers:
                self._call(layers, job)
            else:
                self._run._start()
                self.begun = True
                self.result = self.awaited(job.handle())
                self._stopper.has_finished = not self._stopper.was_told
        except Skip as skip:
            if not self.skipped or self.skipped[0] is not skip:
                self.skipped = (skip, type(layers[0]).__name__ if layers else self._run.name)
            raise
        return self.result

    def awaited(self, value: Any) -> Any:
        if value is None or not inspect.isawaitable(value):
            return value
        # Imported here because asyncio is slow to import, and many runners never need it.
        from queuety_core.running.event_loop import CoroutineRunner

        return CoroutineRunner(self._stopper).run(value)

    def _call(self, layers: Sequence[Middleware], job: Any) -> None:
        layer, went_on = layers[0], False

        def next(job: Any) -> Any:
            nonlocal went_on
            went_on = True
            return self.through(layers[1:], job)

        handle = handler_of(layer)
        if is_async := inspect.iscoroutinefunction(handle):
            from queuety_core.running.event_loop import CoroutineRunner

            runner = CoroutineRunner(self._stopper)
            returned = runner.run(handle(job, functools.partial(runner.call_back, next)))
        else:
            returned = handle(job, next)
        if went_on:
            return
        name = type(layer).__name__
        # A forgotten `await` looks like a middleware's choice to skip, and would skip every job.
        if inspect.iscoroutine(returned):
            returned.close()
            fix = "Write `await next(job)`" if is_async else "Make it an `async def`"
            raise InvalidArgument(f"{name}.handle returned a coroutine that nobody awaits. {fix}.")
        self.short_circuit = f"{name} did not {'await' if is_async else 'call'} next."


def handler_of(layer: Any) -> Callable[[Any, Any], Any]:
    """Return a middleware's `handle`, or raise an error that says what was given instead."""
    handle: Callable[[Any, Any], Any] | None = getattr(layer, "handle", None)
    if handle is None:
        raise InvalidArgument(f"{layer!r} is not middleware: it has no handle(job, next) method.")
    if isinstance(layer, type) and not inspect.ismethod(handle):
        raise InvalidArgument(f"Middleware is an object, not a class. Write {layer.__name__}(...).")
    return handle
