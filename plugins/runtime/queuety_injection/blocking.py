"""Opens a provider for code that is not async."""

import contextlib
import contextvars
from collections.abc import Callable, Mapping
from typing import Any

from queuety_core import Stopper
from queuety_injection.providers import IN_CLEAN_UP, Provider


def enter(
    stack: contextlib.ExitStack,
    provider: Provider,
    arguments: Mapping[str, Any],
    stopper: Stopper,
    context: contextvars.Context | None = None,
    on_lost: Callable[[], None] | None = None,
) -> Any:
    """Return the provider's value, and leave its clean-up to `stack`.

    Its code runs in `context`, if that is given. `on_lost` is for `KeptOnLoop`.
    """
    run: Callable[..., Any] = _call if context is None else context.run

    def leave(*exception: Any) -> None:  # It returns nothing, so no provider hides a failure.
        with provider.named(IN_CLEAN_UP):
            run(manager.__exit__, *exception)

    with provider.named():
        manager = run(provider.manager, arguments)
        if not hasattr(manager, "__enter__"):
            from queuety_injection.kept_on_loop import KeptOnLoop  # asyncio is slow to import.

            manager, run = KeptOnLoop(manager, stopper, context, on_lost), _call
        # Pushed first, since an interrupt can land just after the provider has yielded.
        stack.push(leave)
        return run(manager.__enter__)


def adopt(context: contextvars.Context) -> None:
    """Set here the variables that a provider has set in its copy of this context."""
    for variable, value in context.items():
        if variable.get(context) is not value:
            variable.set(value)


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)
