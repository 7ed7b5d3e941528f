"""Finds the decorators that would keep a job from running as its author meant."""

import inspect
import sys
from collections.abc import Sequence
from typing import Any

from queuety_core.base.errors import ConfigError
from queuety_core.jobs.registry import Registration, by_name


def refuse_outer_decorators(modules: Sequence[str]) -> None:
    """Raise if a job would run without a decorator. `modules` are the imported job modules."""
    for name, kind in sorted(by_name.items()):
        if _is_replaced(kind) or any(_has_wrapper_in(module, kind) for module in modules):
            raise ConfigError(
                f"{name} has a decorator above @job, which a worker would leave out. "
                "Put @job on top, or make the decorator a middleware."
            )


def _is_replaced(kind: Registration) -> bool:
    """Whether the name that the job was defined under now leads to something around it."""
    found: Any = sys.modules.get(kind.cls.__module__)
    for part in kind.cls.__qualname__.split("."):
        found = getattr(found, part, None)
    if not callable(found) or _is_job(found) or type(found).__module__ == "unittest.mock":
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
