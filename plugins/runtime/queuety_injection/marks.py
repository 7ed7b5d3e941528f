"""Finds what `Inject` has marked, in annotations that may be text and may name later things."""

import builtins
import dataclasses
import inspect
import sys
import typing
from collections import ChainMap
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NoReturn, TypeAlias

from queuety_core import ConfigError, InvalidArgument, PayloadError

Scope: TypeAlias = Literal["attempt", "process"]
Names: TypeAlias = Mapping[str, Any]


@dataclasses.dataclass(frozen=True, eq=False)
class Mark:
    """What `Inject` returns. It also stands in a field until the value is there."""

    _provider: Callable[..., Any]
    _scope: Scope | None
    """None stands for the scope of the provider that takes the value."""
    _is_shared: bool = True
    _source: tuple[str, Names] | None = None
    """The annotation that it came from, if that named a provider that was not defined yet."""

    def __repr__(self) -> str:
        return f"Inject({name_of(self._provider)})"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f'An injected value has no "{name}" here, because no provider has given it. Providers '
            "run for a job's handle() and failed(). In a direct call, give the value yourself."
        )

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> NoReturn:
        raise PayloadError(
            f"{self!r} is inside the type of a stored field. Give it as the default instead, as "
            f"in `value: Type = {self!r}`."
        )


class _Unknown:
    """Stands for a name that is defined later, or only for type checkers."""

    def __init__(self, name: str) -> None:
        self.__qualname__ = name

    def __getattr__(self, name: str) -> "_Unknown":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> "_Unknown":
        return self

    __getitem__ = __or__ = __ror__ = __call__
    __iter__ = None


class _Lenient(ChainMap[str, Any]):
    def __missing__(self, name: str) -> _Unknown:
        return _Unknown(name)


def names_around(definition: Any, outer: Names | None = None) -> Names:
    """Return what the annotations of a function or a class may name."""
    maps: list[Any] = [getattr(sys.modules.get(definition.__module__), "__dict__", {})]
    qualname, frame = getattr(definition, "__qualname__", ""), inspect.currentframe()
    while "<locals>" in qualname and (frame := frame and frame.f_back):
        if qualname.startswith(f"{frame.f_code.co_qualname}.<locals>."):
            maps.insert(-1, dict(frame.f_locals))
    if outer and "<locals>" in qualname:  # The function that defined it may have returned.
        maps.insert(-1, outer)
    return ChainMap(*maps, vars(builtins))


def mark_of(annotation: Any, default: Any, names: Names, *, depends: bool = False) -> Mark | None:
    """Return a parameter's mark. With `depends`, FastAPI's `Depends` counts as one."""
    text = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(text, str):
        annotation = _evaluated(text, names)
    if type(annotation).__name__ == "TypeAliasType":
        annotation = _evaluated("alias.__value__", {"alias": annotation})
    is_annotated = typing.get_origin(annotation) is Annotated
    kind, *notes = typing.get_args(annotation) if is_annotated else [annotation]
    notes = [default, *reversed(notes)]
    for note in notes:
        if isinstance(note, Mark):
            is_early = isinstance(note._provider, _Unknown)
            return dataclasses.replace(note, _source=(text, names)) if is_early else note
    for note in notes if depends else ():
        if type(note).__module__ == "fastapi.params" and hasattr(note, "dependency"):
            return Mark(note.dependency or kind, None, note.use_cache)
    return None


def provider_of(mark: Mark) -> Callable[..., Any]:
    """Return a mark's provider, which must be defined by the time that a job runs."""
    provider: Any = mark._provider
    if mark._source and (again := mark_of(mark._source[0], None, mark._source[1])):
        provider = again._provider
    if isinstance(provider, typing.ForwardRef):  # Python 3.14 makes one of a later name.
        name = provider.__forward_arg__
        provider = _evaluated("it.evaluate()", {"it": provider}) or _Unknown(name)
    if isinstance(provider, _Unknown):
        raise ConfigError(f'The provider "{name_of(provider)}" is not defined. Import it.')
    return typing.cast(Callable[..., Any], provider)


def name_of(provider: Any) -> str:
    named = getattr(provider, "func", provider) if not inspect.isclass(provider) else provider
    return str(getattr(named, "__qualname__", type(named).__qualname__))


def _evaluated(text: str, names: Any) -> Any:
    try:
        found = eval(text, {**names} if "lambda" in text else {}, _Lenient(names))
    except InvalidArgument:
        raise  # `Inject` has refused its arguments.
    except Exception:
        return None  # It is a stored field's then, and the codec says what is wrong with it.
    return _evaluated(found, names) if isinstance(found, str) and found != text else found
