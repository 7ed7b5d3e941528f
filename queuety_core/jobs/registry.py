"""The job types that this process knows. A stored name is looked up here, never imported."""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from queuety_core.base.arguments import as_name
from queuety_core.base.errors import InvalidArgument, UnknownJob, suggestion
from queuety_core.jobs.annotations import local_names, return_hint
from queuety_core.jobs.codec import Fields, JobDefinition, installed_codec
from queuety_core.model.keys import FAILED_HOOK, is_failed_hook
from queuety_core.model.options import (
    DEFAULT_MAX_ATTEMPTS,
    Defaults,
    JobOptions,
)
from queuety_core.protocols import Middleware

JOB_FUNCTION = "_queuety_function"
"""The attribute that holds the function, in the class that `@job` makes for one."""


class Registration:
    """One job type: its name, its options, and how its objects become payloads and back."""

    def __init__(
        self, cls: type, name: str, defaults: Defaults, middleware: Sequence[Middleware]
    ) -> None:
        self.cls = cls
        self.name = name
        self.defaults = defaults
        self.middleware = tuple(middleware)
        self.function: Callable[..., Any] | None = vars(cls).get(JOB_FUNCTION)
        self._code = self.function or getattr(cls, "handle", None)
        self.has_failed_hook = callable(getattr(cls, "failed", None))
        bases = [by_class[base] for base in reversed(cls.__mro__) if base in by_class]
        names = {key: it for base in bases for key, it in base.definition.local_names.items()}
        options = {"group_by": defaults.group_by, **defaults.plugin_options}
        self.definition: JobDefinition = JobDefinition(
            cls,
            name,
            # Read now: a needless @dataclass runs later, and drops the default factories.
            dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else (),
            names | local_names(cls, self._code),
            self.function if self.function and _is_wrapped(self.function) else None,
            [value for option, value in options.items() if option.endswith("_by")],
        )

    def return_type(self) -> Any:
        """Return the annotation of the job's result, or `Any`."""
        return self._return_type

    @cached_property
    def _return_type(self) -> Any:
        find = getattr(self._code, "__queuety_result__", return_hint)
        return find(self._code, self.definition.local_names)

    @cached_property
    def fields(self) -> Fields:
        # Made on first use: annotations may name later classes, and pydantic is slow to import.
        return installed_codec().fields_of(self.definition)


by_name: dict[str, Registration] = {}
by_class: dict[type, Registration] = {}
_adapters: list[Callable[[Any], Any]] = []


def adapt_jobs(adapter: Callable[[Any], Any]) -> None:
    """Have each later job's function replaced by what `adapter` returns, or its class changed."""
    _adapters.append(adapter)


def adapted(definition: Any) -> Any:
    for adapter in _adapters:
        definition = adapter(definition)
    return definition


def register(cls: type, options: JobOptions, middleware: Sequence[Middleware] = ()) -> None:
    """Register a class, with the options and middleware of its nearest registered base."""
    own = by_class.get(cls)  # A `Dispatchable` that is also decorated is registered twice.
    name = as_name(options.get("name", own.name if own else _default_name(cls)), "name")
    if is_failed_hook(name):
        raise InvalidArgument(f'A job\'s name must not end in "{FAILED_HOOK}": {name!r}.')
    base = next((by_class[base] for base in cls.__mro__ if base in by_class), None)
    inherited = base.defaults if base else Defaults(max_attempts=DEFAULT_MAX_ATTEMPTS)
    registration = Registration(
        cls,
        name,
        inherited.overlaid(options),
        middleware or (base.middleware if base else ()),
    )
    by_class[cls] = registration
    if not callable(getattr(cls, "handle", None)):
        return  # A base that only carries options.
    rival = by_name.get(name)
    # The same definition may run twice: on a reload, or as a script and as a module.
    if rival and _default_name(rival.cls) != _default_name(cls):
        raise InvalidArgument(
            f'{_default_name(cls)} and {_default_name(rival.cls)} are both named "{name}". '
            "Give one of them another name."
        )
    if own and by_name.get(own.name) is own:
        del by_name[own.name]
    by_name[name] = registration


def kind_of(definition: Any) -> Registration:
    """Return the registration of a job's class or of a `@job` function."""
    cls = definition if isinstance(definition, type) else getattr(definition, "_job_class", None)
    if cls is None:
        raise UnknownJob(f"{definition!r:.100} is not a job's class, function or name.")
    return registration_of(cls)


def registration_of(cls: type) -> Registration:
    found = by_class.get(cls)
    if found is None:
        raise UnknownJob(
            f"{cls.__qualname__} is not a job. Derive it from Dispatchable, or decorate it "
            "with @job. For a decorated function, push function.job(...)."
        )
    if found.name not in by_name:
        raise UnknownJob(f"{found.name} cannot run, because it has no handle() method.")
    return found


def registration_named(name: str) -> Registration:
    if name not in by_name:
        hint = suggestion(name, by_name) or ' Is its module listed in the "imports" setting?'
        raise UnknownJob(f"There is no job named {name!r}.{hint}")
    return by_name[name]


def _is_wrapped(function: Callable[..., Any]) -> bool:
    def is_job_function(layer: object) -> bool:
        # Asks the class, since `functools.wraps` copies an object's own attributes to its wrapper.
        return hasattr(type(layer), "dispatch") and hasattr(layer, "_job_class")

    inner = inspect.unwrap(function, stop=lambda layer: not is_job_function(layer))
    return hasattr(inner, "__wrapped__")


def _default_name(cls: type) -> str:
    """Name a class by the module that a worker would import, even when it runs as a script."""
    module = cls.__module__
    if module in ("__main__", "__mp_main__"):
        main = sys.modules[module]
        spec, file = getattr(main, "__spec__", None), getattr(main, "__file__", None)
        module = spec.name if spec else _module_at(Path(file).resolve()) if file else "main"
        module = module.replace("__main__", "main")
    return f"{module}.{cls.__qualname__}"


def _module_at(file: Path) -> str:
    parts = [file.stem]
    for folder in file.parents:
        if not (folder / "__init__.py").exists():
            break
        parts.insert(0, folder.name)
    return ".".join(parts)


def queues() -> list[str]:
    """Return the queues that the jobs of this process name."""
    return sorted({kind.defaults.queue for kind in list(by_name.values())})
