"""Words the errors that refuse a payload. Each names the job and the field, but never a value."""

import enum
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import pydantic
import pydantic_core

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import PayloadError, suggestion
from queuety_core.jobs.lossy_values import all_parts, zone_loss
from queuety_core.jobs.nested_values import parts_of


def field_error(job_name: str, field: str, problem: str) -> PayloadError:
    message = one_line(f'{job_name}: field "{field}" {problem}.')
    return PayloadError(message, {field: f"It {problem}."})


def validation_error(
    job_name: str, field_names: Sequence[str], error: pydantic.ValidationError
) -> PayloadError:
    # A misspelt field also shows as a missing one. The misspelling is the cause, so it goes first.
    items = sorted(error.errors(include_input=False), key=lambda item: item["type"] == "missing")
    fields: dict[str, str] = {}
    for item in items:
        if item["loc"]:
            inner = ".".join(map(str, item["loc"][1:]))
            fields.setdefault(str(item["loc"][0]), f"{inner}{': ' * bool(inner)}{item['msg']}.")
    problems = " ".join(_describe(item, field_names) for item in items[:5])
    return PayloadError(one_line(f"{job_name}: {problems}"), fields)


def why_unreadable(value: Any, error: pydantic_core.ErrorDetails) -> str | None:
    """Return the cause of an error in reading a field back, if that is a limit of JSON.

    pydantic sees only the JSON, so its own message would call a valid value wrong.
    """
    for part in all_parts(value):
        if error["type"] == "enum" and isinstance(part, enum.Enum):
            if not isinstance(part.value, str | int | float | None):
                return (
                    f"holds a member of {type(part).__name__}, whose {type(part.value).__name__} "
                    "value would not come back from JSON. Push the member's name"
                )
        elif error["type"] == "finite_number" and isinstance(part, Decimal):
            if not part.is_finite():
                return (
                    "holds a Decimal that is NaN or infinite. To allow that, annotate it as "
                    "Annotated[Decimal, pydantic.Field(allow_inf_nan=True)]"
                )
        elif error["type"] == "unexpected_keyword_argument":
            field = getattr(part, "__dataclass_fields__", {}).get(error["loc"][-1])
            if field and not field.init:
                return (
                    f"holds a dataclass whose field {type(part).__name__}.{field.name} has "
                    "init=False, so cannot be given its stored value. Remove init=False"
                )
        elif "[key]" in error["loc"] and (cause := _unstorable_key(part)):
            return cause
    return None


def why_changed(value: Any) -> str:
    """Return the cause of a field's coming back from JSON as another value."""
    for part in all_parts(value):
        if cause := _unstorable_key(part) or zone_loss(part):
            return cause
    return (
        f"holds a value of type {type(value).__name__} that would not come back "
        "from JSON as the same value and type. Annotate it exactly, or convert the value"
    )


def _unstorable_key(value: Any) -> str | None:
    for key in value if isinstance(value, Mapping) else ():
        if key is None or parts_of(key) is not None:
            return (
                f"holds a mapping with a {'None' if key is None else type(key).__name__} key, "
                "but JSON's keys are text. Use a list of (key, value) pairs"
            )
    return None


def _describe(item: pydantic_core.ErrorDetails, field_names: Sequence[str]) -> str:
    path = ".".join(map(str, item["loc"]))[:200]
    if item["type"] == "extra_forbidden":
        return f'There is no field "{path}".{suggestion(path, field_names)}'
    if item["type"] == "missing":
        return f'Field "{path}" is missing.'
    return f'Field "{path}": {item["msg"]}.' if path else f"{item['msg']}."
