"""Finds definitions that work, but probably not as their author meant."""

import inspect
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from queuety_core.jobs.definition_checks import uses_yield
from queuety_core.jobs.registry import Registration, by_name
from queuety_core.model.keys import is_internal_job


def definition_warnings(modules: Sequence[str]) -> list[str]:
    """Return warnings about the jobs that are known. `modules` are the imported job modules."""
    kinds = [kind for name, kind in sorted(by_name.items()) if not is_internal_job(name)]
    return [text for kind in kinds for text in _warnings_about(kind, modules)]


def _warnings_about(kind: Registration, modules: Sequence[str]) -> Iterator[str]:
    code = kind.function or kind.cls.handle  # type: ignore[attr-defined]
    if uses_yield(inspect.unwrap(code)):
        yield (
            f"{kind.name} uses yield behind a decorator. Unless the decorator runs the generator "
            "to its end, the job's code does not run. Return a list."
        )
    if _is_replaced(kind) or any(_has_wrapper_in(module, kind) for module in modules):
        yield (
            f"{kind.name} has a decorator above @job, which a worker does not run. "
            "Put @job on top, or make the decorator a middleware."
        )


def _is_replaced(kind: Registration) -> bool:
    """Whether the name that the job was defined under now leads to something around it."""
    found: Any = sys.modules.get(kind.cls.__module__)
    for part in kind.cls.__qualname__.split("."):
        found = getattr(found, part, None)
    if not callable(found) or _is_job(found):
        return False
    # After `resize_job = job(resize)`, the name still leads to the function itself.
    layer = kind.function
    while layer is not None and layer is not found:
        layer = getattr(layer, "__wrapped__", None)
    return layer is None and not inspect.ismethod(kind.function)


def _has_wrapper_in(module: str, kind: Registration) -> bool:
    """Whether a module offers the job under its own name, but wrapped, as a factory's may be."""
    found = getattr(sys.modules.get(module), "__dict__", {}).get(kind.cls.__name__)
    return inspect.isfunction(found) and vars(found).get("_job_class") is kind.cls


def _is_job(found: Any) -> bool:
    return hasattr(found, "handle") if isinstance(found, type) else hasattr(type(found), "dispatch")
