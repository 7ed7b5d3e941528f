"""An option such as `group_by` names a field of the item, which the job then has as well."""

import functools
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from queuety_core import InvalidArgument, signature_of

_MISSING = object()


def key_fields(options: Mapping[str, Any], field: str, middleware: object) -> list[str]:
    """Return the names that such options give. `field` is that of the list."""
    named = [it for option, it in options.items() if option.endswith("_by") and isinstance(it, str)]
    keys = [key for key in dict.fromkeys(named) if key != field]
    for key in signature_of(middleware).parameters if callable(middleware) else ():
        if key in keys:
            raise InvalidArgument(
                f'middleware= takes "{key}", which may differ within a call. Take "{field}".'
            )
    return keys


def fill_keys(cls: Any, field: str, keys: Sequence[str]) -> None:
    """Have each job take its keys from its item as it is built, so a push by name gets them too."""
    build = cls.__init__

    @functools.wraps(build)
    def init(job: Any, **fields: Any) -> None:
        build(job, **fields)
        for item in getattr(job, field)[:1]:
            for key in keys:
                if (value := _value_of(item, key)) is not _MISSING:
                    # These fields have no annotation, which an enum would need.
                    setattr(job, key, value.value if isinstance(value, Enum) else value)

    cls.__init__ = init


def refuse_missing_keys(name: str, item: Any, keys: Sequence[str]) -> None:
    for key in keys:
        if _value_of(item, key) is _MISSING:
            kind = type(item).__name__
            raise InvalidArgument(f'{name} takes a key from "{key}", which this {kind} lacks.')


def _value_of(item: Any, key: str) -> Any:
    return item.get(key, _MISSING) if isinstance(item, Mapping) else getattr(item, key, _MISSING)
