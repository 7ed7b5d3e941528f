"""Words the errors that refuse a payload. Each names the job and the field, but never a value."""

from collections.abc import Sequence

import pydantic
import pydantic_core

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import PayloadError, suggestion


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


def _describe(item: pydantic_core.ErrorDetails, field_names: Sequence[str]) -> str:
    path = ".".join(map(str, item["loc"]))[:200]
    if item["type"] == "extra_forbidden":
        return f'There is no field "{path}".{suggestion(path, field_names)}'
    if item["type"] == "missing":
        return f'Field "{path}" is missing.'
    return f'Field "{path}": {item["msg"]}.' if path else f"{item['msg']}."
