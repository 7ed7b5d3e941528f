"""Measures a list of flat models in a loop that is compiled, once, from their class's schema.

It makes the checks that a `Survey` would, without looking up for each value which they are.
"""

import functools
from collections.abc import Callable, Collection
from typing import Any

from pydantic import RootModel

from queuety_codec.places import SMALL_BITS, Model, Place

Measure = tuple[int, bool]
"""The least size of some models' JSON, and whether any of them has a field that was not set."""

_LOOP = """
def measure(models):
    size, has_unset = len(models) * count, False
    for model in models:
        if type(model) is not cls:
            return None
        fields = model.__dict__
        if len(fields) != count or model.__pydantic_extra__:
            return None
        if model.__pydantic_fields_set__ != names:
            has_unset = True
{checks}
    return size, has_unset
"""
_FOR_PLAIN = {
    str: "size += len(value)",
    int: f"if value.bit_length() > {SMALL_BITS}: return None",
}


def measure_rows(models: Collection[Any], place: Place) -> Measure | None:
    """Return None unless these are models of one class, whose values all come back as they are."""
    cls: Any = type(next(iter(models), None))
    if type(record := place.holders.get(cls)) is not Model or issubclass(cls, RootModel):
        return None
    try:
        return _loop_for(cls, record)(models)
    except KeyError:  # One has another attribute in place of a field.
        return None


@functools.lru_cache(1024)
def _loop_for(cls: type, record: Model) -> Callable[[Collection[Any]], Measure | None]:
    scope: dict[str, Any] = {"cls": cls, "names": {*record.places}, "count": len(record.places)}

    def name_for(value: Any) -> str:  # So nothing of the user's becomes source code.
        scope[name := f"_{len(scope)}"] = value
        return name

    lines = []
    for field, place in record.places.items():
        checks = {
            kind: f"if not {name_for(test)}(value): return None"
            for kind, test in place.tests.items()
        } | {kind: _FOR_PLAIN.get(kind, "pass") for kind in place.plain}
        lines.append(f"value = fields[{name_for(field)}]")
        lines.append("if False: pass")  # A field that holds other values has no `elif`.
        for kind, check in checks.items():
            lines += [f"elif type(value) is {name_for(kind)}:", f"    {check}"]
        lines.append("else: return None")
    exec(_LOOP.format(checks="\n".join(" " * 8 + line for line in lines)), scope)
    return scope["measure"]  # type: ignore[no-any-return]
