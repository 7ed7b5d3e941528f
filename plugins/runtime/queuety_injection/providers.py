"""A provider with what it takes, and one call of it as a context manager."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from typing import Any

from queuety_core import Fail, QueuetyError
from queuety_injection.marks import Scope, name_of


class ProviderFailed(QueuetyError):
    """A provider raised. Its exception is the `__cause__`."""


@dataclasses.dataclass(frozen=True, eq=False)
class Provider:
    """A provider in one scope. All that ask for it in that scope share its value."""

    function: Callable[..., Any]
    scope: Scope
    takes: Mapping[str, "Provider"]

    @functools.cached_property
    def order(self) -> tuple["Provider", ...]:
        """All that must be opened for it, each after what it takes, and itself last."""
        return (*dict.fromkeys(it for taken in self.takes.values() for it in taken.order), self)

    @functools.cached_property
    def is_async(self) -> bool:
        code = code_of(self.function)
        return inspect.iscoroutinefunction(code) or inspect.isasyncgenfunction(code)

    @functools.cached_property
    def needs_loop(self) -> bool:
        return any(each.is_async for each in self.order)

    @functools.cached_property
    def _yields(self) -> bool:
        code = code_of(self.function)
        return inspect.isgeneratorfunction(code) or inspect.isasyncgenfunction(code)

    def manager(self, arguments: Mapping[str, Any]) -> Any:
        """Call it, and return a context manager for its value, which may be an async one."""
        made = self.function(**arguments)
        if inspect.isgenerator(made):
            return contextlib.contextmanager(lambda: made)()
        if inspect.isasyncgen(made):
            return contextlib.asynccontextmanager(lambda: made)()
        if inspect.iscoroutine(made):  # Not any awaitable: a pool or a client may be one.
            return _awaiting(made)
        if self._yields and (hasattr(made, "__enter__") or hasattr(made, "__aenter__")):
            return made  # It is behind `@contextmanager`.
        return contextlib.nullcontext(made)

    @contextlib.contextmanager
    def named(self, when: str = "") -> Iterator[None]:
        """Say whose error it is. An outcome that the provider chooses is left as it is."""
        try:
            yield
        except Fail:
            raise
        except Exception as error:
            what = f"{type(error).__name__}{when}: {error}".removesuffix(": ")
            raise ProviderFailed(f"The provider {name_of(self.function)} raised {what}") from error


IN_CLEAN_UP = " in its clean-up"


def code_of(function: Any) -> Any:
    """Return the function or class whose own code a call of this one runs."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return code_of(function.func)
    is_code = inspect.isroutine(function) or inspect.isclass(function)
    return function if is_code else code_of(type(function).__call__)


@contextlib.asynccontextmanager
async def _awaiting(value: Awaitable[Any]) -> AsyncIterator[Any]:
    yield await value
