"""One call of a job's code, between the set-up of its providers and their clean-up."""

import contextlib
import inspect
from collections.abc import Callable, Collection, Iterator
from typing import Any

import queuety_core
from queuety_core import ConfigError, InvalidState, current
from queuety_injection.blocking import enter
from queuety_injection.container import Container, Taker
from queuety_injection.process_scope import ProcessScope
from queuety_injection.providers import Provider, ProviderFailed

Filled = contextlib.AbstractContextManager[Callable[[], Any]]
"""Holds injected values in their places, and gives the call of the job's code."""
Work = Callable[[dict[str, Any]], Filled]


class Attempt:
    """Gives `taker` the values for `names`. If `is_lenient`, it does without those that fail."""

    def __init__(self, taker: Taker, names: Collection[str], is_lenient: bool = False) -> None:
        try:
            run = current()
        except InvalidState:
            raise InvalidState(
                f'{taker.name} is called outside a job, so give it "{min(names)}" yourself.'
            ) from None
        if "injection" not in run.plugins.loaded:
            raise ConfigError(f"{taker.name} uses Inject.{run.plugins.absences()}")
        providers = run.app.part(Container).providers_for(taker)
        self._wanted = {name: providers[name] for name in names}
        self._stopper = run.stopper
        self.process = run.app.part(ProcessScope)
        self.values: dict[Provider, Any] = {}
        self.opening = contextlib.suppress(*[ProviderFailed] * is_lenient)

    def call(self, work: Work) -> Any:
        """Do it all on this thread. A stop that comes during the clean-up waits for its end."""
        stopper = self._stopper
        with (
            self.running(),
            stopper.shield(),
            contextlib.ExitStack() as stack,
            stopper.unshield(),
        ):
            for provider, arguments in self.to_open():
                with self.opening:
                    self.values[provider] = (
                        self.process.open(provider, arguments, stopper)
                        if provider.scope == "process"
                        else enter(stack, provider, arguments, stopper)
                    )
            with work(self.given()) as call:
                if inspect.isawaitable(result := call()):  # An async job behind a plain decorator.
                    result = queuety_core.CoroutineRunner(stopper).run(result)
            self.finish()
            return result

    def to_open(self) -> Iterator[tuple[Provider, dict[str, Any]]]:
        """Yield each provider that is not open yet, with its arguments."""
        for each in dict.fromkeys(it for wanted in self._wanted.values() for it in wanted.order):
            if each.scope == "process" and (opened := self.process.find(each)):
                self.values[each] = opened.value
            elif all(taken in self.values for taken in each.takes.values()):
                yield each, {name: self.values[taken] for name, taken in each.takes.items()}

    def given(self) -> dict[str, Any]:
        return {name: self.values[it] for name, it in self._wanted.items() if it in self.values}

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        had_finished = self._stopper.has_finished
        try:
            with self.process.in_use():
                yield
        finally:
            self._stopper.has_finished = had_finished  # The job may go on after this call.

    def finish(self) -> None:
        """The work is done and the clean-up may commit it, so a cancellation comes too late."""
        self._stopper.has_finished = not self._stopper.was_told
