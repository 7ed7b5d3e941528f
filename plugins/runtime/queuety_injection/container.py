"""Works out which providers a job needs, and refuses those that could not work."""

import dataclasses
import inspect
import threading
import weakref
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from queuety_core import ConfigError, InvalidArgument, Queuety, signature_of
from queuety_injection.marks import Mark, Names, Scope, mark_of, name_of, names_around, provider_of
from queuety_injection.providers import Provider, code_of

_Path = tuple[Callable[..., Any], ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Taker:
    """A job's function or class, with the marks of its injected parameters or fields."""

    name: str
    marks: Mapping[str, Mark]
    names: Names

    def __post_init__(self) -> None:
        _takers[self.name] = self


_takers = weakref.WeakValueDictionary[str, Taker]()


class Container:
    """The providers of one app."""

    def __init__(self, app: Queuety) -> None:
        self._lock = threading.RLock()
        self._overrides: dict[Hashable, Callable[..., Any]] = {}
        self._providers: dict[Hashable, Provider] = {}
        self._plans: dict[Taker, dict[str, Provider]] = {}

    def check(self) -> None:
        for taker in list(_takers.values()):
            self.providers_for(taker)

    def override(self, provider: Callable[..., Any], replacement: Callable[..., Any]) -> None:
        with self._lock:
            self._overrides[_key(provider)] = replacement
            self._plans = {}

    def providers_for(self, taker: Taker) -> dict[str, Provider]:
        if (plan := self._plans.get(taker)) is not None:
            return plan
        with self._lock:
            try:
                marks = taker.marks.items()
                plan = {name: self._provider(it, "attempt", (), taker.names) for name, it in marks}
            except ConfigError as error:
                raise ConfigError(f"{taker.name}: {error}") from None
            return self._plans.setdefault(taker, plan)

    def _provider(self, mark: Mark, outer: Scope, path: _Path, names: Names) -> Provider:
        function, scope = provider_of(mark), mark._scope or outer
        function = self._overrides.get(_key(function), function)
        if function in path:
            circle = " -> ".join(map(name_of, (*path[path.index(function) :], function)))
            raise ConfigError(f"Its providers take each other in a circle: {circle}.")
        if outer == "process" and scope == "attempt":
            raise ConfigError(
                f'{name_of(path[-1])} has scope="process", so it cannot take {name_of(function)}, '
                "which is closed after each attempt. Give both the same scope."
            )
        takes = {
            name: self._provider(each, scope, (*path, function), names)
            for name, each in _marks_of(function, names).items()
        }
        provider = Provider(function, scope, takes)
        key = (_key(function), scope, *takes.values())
        return self._providers.setdefault(key, provider) if mark._is_shared else provider


def override(app: Queuety, provider: Callable[..., Any], replacement: Callable[..., Any]) -> None:
    """Have the jobs that this app runs in this process use another provider in place of one."""
    if not (callable(provider) and callable(replacement)):
        raise InvalidArgument(
            "override takes a provider and another in its place. For a value, give `lambda: value`."
        )
    app.part(Container).override(provider, replacement)


def _marks_of(provider: Callable[..., Any], outer: Names) -> dict[str, Mark]:
    try:
        parameters = signature_of(provider).parameters.values()
    except ValueError:  # Some built-ins, such as `dict`, have no signature.
        return {}
    names, marks = names_around(code_of(provider), outer), {}
    for each in parameters:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if mark := mark_of(each.annotation, each.default, names, depends=True):
            marks[each.name] = mark
        elif each.default is inspect.Parameter.empty:
            raise ConfigError(
                f'The provider {name_of(provider)} takes "{each.name}", which nothing gives it. '
                "Mark that with Inject(...), or give it a default."
            )
    return marks


def _key(provider: Callable[..., Any]) -> Hashable:
    """Two bound methods of one object are equal, and yet are not the same object."""
    return provider if isinstance(provider, Hashable) else id(provider)
