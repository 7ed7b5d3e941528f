"""Resolves the annotations of a job's fields, which may be text that names local types."""

import dataclasses
import typing
from collections.abc import Mapping
from typing import Any

UNRESOLVED = (NameError, AttributeError, TypeError, SyntaxError)


def parameter_hint(cls: type, name: str, names: Mapping[str, Any]) -> Any:
    """Return the type of one field of a function's job class, leaving the others unresolved."""
    written = {field.name: field.type for field in dataclasses.fields(cls)}
    body = {"__module__": cls.__module__, "__annotations__": {name: written[name]}}
    return type_hints(type(cls.__name__, (), body), names)[name]


def type_hints(cls: type, names: Mapping[str, Any]) -> dict[str, Any]:
    """Return the type of each field, given the definition's `local_names`."""
    if not names:
        return typing.get_type_hints(cls, include_extras=True)
    # Python looks in a class's body only when it is given no other names.
    bodies = [vars(base) for base in reversed(cls.__mro__)]
    nested = {
        name: item for body in bodies for name, item in body.items() if isinstance(item, type)
    }
    return typing.get_type_hints(cls, localns={**names, **nested}, include_extras=True)
