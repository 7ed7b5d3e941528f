"""Methods that the kernel declares, and that a plugin supplies through `queuety_provides`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def provided(name: str) -> Callable[[F], F]:
    """Make a method call the function that a plugin provides under `name`, with `self` first."""

    def decorate(declared: F) -> F:
        @functools.wraps(declared)
        def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return self.plugins.provided(name)(self, *args, **kwargs)

        return cast(F, method)

    return decorate
