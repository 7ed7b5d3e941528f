"""Resolves a job's annotations, which may be text that names a function's local types."""

import inspect
import re
import typing
from collections.abc import Mapping
from typing import Any


def local_names(cls: type) -> dict[str, Any]:
    """Return the locals that the class's annotations mention. Call it as the class is defined."""
    found: dict[str, Any] = {}
    if "<locals>" not in cls.__qualname__:
        return found
    mentioned = set(re.findall(r"\w+", repr([*inspect.get_annotations(cls).values()])))
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        encloses = cls.__qualname__.startswith(f"{frame.f_code.co_qualname}.<locals>.")
        if encloses and frame.f_globals.get("__name__") == cls.__module__:
            found = {
                name: item for name, item in frame.f_locals.items() if name in mentioned
            } | found
    return found


def type_hints(cls: type, names: Mapping[str, Any]) -> dict[str, Any]:
    """Return the type of each field, given what `local_names` found."""
    if not names:
        return typing.get_type_hints(cls, include_extras=True)
    # Python looks in a class's body only when it is given no other names.
    bodies = [vars(base) for base in reversed(cls.__mro__)]
    nested = {
        name: item for body in bodies for name, item in body.items() if isinstance(item, type)
    }
    return typing.get_type_hints(cls, localns={**names, **nested}, include_extras=True)
