"""Checks a request against a pydantic model, and says in one sentence what is wrong with it.

A field's `description` is what its value must be, as in "true or false".
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from queuety_core import InvalidArgument, suggestion

M = TypeVar("M", bound=BaseModel)


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            others = f" There are: {', '.join(known)}." if known else " This path takes none."
            hint = suggestion(key[:60], known) or others
            raise InvalidArgument(f'There is no key "{key:.60}".{hint}')


def validated(model: type[M], given: Mapping[str, Any], *, strict: bool) -> M:
    """Refuse whatever the handler would ignore: it may be a `dry_run`, or a narrowing filter."""
    known, takes_others = model.model_fields, model.model_config.get("extra") == "allow"
    refuse_unknown((key for key in given if not (takes_others and key.isprintable())), known)
    try:
        return model.model_validate(given, strict=strict)
    except ValidationError as error:
        problem = error.errors(include_url=False)[0]
    if isinstance(cause := problem.get("ctx", {}).get("error"), InvalidArgument):
        raise cause
    name = str(problem["loc"][0]) if problem["loc"] else "The request"
    field = known.get(name)
    need = f"must be {field.description}" if field and field.description else ""
    if problem["type"] == "missing":
        raise InvalidArgument(f"{name} is missing.{need and f' It {need}.'}")
    need = need or problem["msg"].replace("Input should", "must")
    raise InvalidArgument(f"{name} {need}, not {_shown(given.get(name))}.")


def _shown(value: Any) -> str:
    try:
        text = json.dumps(value)
    except RecursionError:
        return "a value that is nested this deeply"
    return text if len(text) <= 60 else f"{text[:60]}…"
