"""Makes a job's methods of the functions in `@job(middleware=..., failed=...)`."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from queuety_core import InvalidArgument, signature_of, suggestion

_Parameter = inspect.Parameter


def give_methods(cls: Any, functions: dict[str, Any]) -> None:
    fields = [*(getattr(cls, "model_fields", None) or getattr(cls, "__dataclass_fields__", ()))]
    fields = [name for name in fields if name not in getattr(cls, "__queuety_unstored__", ())]
    for name, function in functions.items():
        where = f"{cls.__qualname__}: {name}="
        if not callable(function):
            raise InvalidArgument(f"{where} takes a function, not {function!r:.80}.")
        if name in vars(cls):
            raise InvalidArgument(f"{where} would replace its method {name}(). Keep one of them.")
        if name == "middleware" and inspect.iscoroutinefunction(function):
            raise InvalidArgument(f"{where} takes a plain function, not an async one.")
        setattr(cls, name, _method(where, function, fields, takes_error=name == "failed"))


def _method(
    where: str, function: Callable[..., Any], fields: Collection[str], takes_error: bool
) -> Callable[..., Any]:
    """Each parameter gets the field of its name. The error goes to the first that names none."""
    try:
        signature = signature_of(function)
    except ValueError:  # Some built-ins have none.
        signature = signature_of(lambda *args: None)
    kinds = {name: each.kind for name, each in signature.parameters.items()}
    others = [it for it in kinds if it not in fields and kinds[it] is not _Parameter.VAR_KEYWORD]
    for_error = ("error" if "error" in kinds else next(iter(others), None)) if takes_error else None
    for name in others:
        is_optional = signature.parameters[name].default is not _Parameter.empty
        if name != for_error and not is_optional and kinds[name] is not _Parameter.VAR_POSITIONAL:
            hint = suggestion(name, fields) or f" Its fields are: {', '.join(fields) or 'none'}."
            raise InvalidArgument(f'{where} takes "{name}", which is no field of the job.{hint}')

    def method(job: Any, error: Any = None) -> Any:
        # A job that failed because its payload no longer fits may lack a field.
        values = {name: getattr(job, name, None) for name in fields}
        call = signature.bind_partial()
        for name, kind in kinds.items():
            if name == for_error:
                call.arguments[name] = (error,) if kind is _Parameter.VAR_POSITIONAL else error
            elif kind is _Parameter.VAR_KEYWORD:
                call.arguments[name] = {key: it for key, it in values.items() if key not in kinds}
            elif name in values:
                call.arguments[name] = values[name]
        return function(*call.args, **call.kwargs)

    return method
