"""The functions that make up the kernel's `Codec`."""

import functools
import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from queuety_codec.comparing import fingerprint
from queuety_codec.job_fields import DataclassFields, JobFields, ModelFields, WrappedFunctionFields
from queuety_codec.json_form import cell_text, json_text
from queuety_codec.single_values import (
    decode_value,
    encode_plain,
    encode_result,
    encode_undeclared,
    encode_value,
)
from queuety_codec.stand_ins import builtin_for
from queuety_codec.vault import NO_VAULT, Vault
from queuety_codec.wrapped_calls import CALL_SHAPE, NOT_GIVEN, CallShape, arguments_of
from queuety_core import InvalidArgument, JobDefinition, signature_of

__all__ = [
    "builtin_for",
    "call_of",
    "cell_text",
    "comparable_marks",
    "comparable_values",
    "decode_value",
    "encode_plain",
    "encode_result",
    "encode_undeclared",
    "encode_value",
    "fields_of",
    "fingerprint",
    "for_app",
    "job_for_call",
    "json_text",
]


comparable_marks, comparable_values = NO_VAULT.comparable_marks, NO_VAULT.comparable_values


def for_app(app: Any) -> Any:
    """Return these functions, with the app's keys for those that may meet a secret."""
    vault, ours = Vault(app), {name: globals()[name] for name in __all__}
    for name in ("decode_value", "encode_result", "encode_undeclared", "encode_value"):
        ours[name] = functools.partial(ours[name], vault=vault)
    for name in ("comparable_marks", "comparable_values"):
        ours[name] = getattr(vault, name)
    return types.SimpleNamespace(vault=vault, **ours)


@functools.cache
def fields_of(definition: JobDefinition) -> JobFields:
    cls, name = definition.cls, definition.name
    if hasattr(cls, "model_fields"):
        return ModelFields(cls, name)
    fields = WrappedFunctionFields if definition.wrapped else DataclassFields
    return fields(cls, name, definition.declared, definition.local_names)


def job_for_call(definition: JobDefinition, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    _, signature = _function_of(definition)
    skipped = _skipped(definition, args, kwargs) if args else 0
    # A decorator may supply an argument that the call leaves out.
    call = signature.bind_partial(*[NOT_GIVEN] * skipped, *args, **kwargs)
    parameters = signature.parameters
    required = {name: NOT_GIVEN for name, p in parameters.items() if p.default is p.empty}
    job = definition.cls(**required | call.arguments)
    given = {name for name, value in call.arguments.items() if value is not NOT_GIVEN}
    positional, left_out = given - kwargs.keys(), parameters.keys() - given
    setattr(job, CALL_SHAPE, CallShape(frozenset(positional), frozenset(left_out)))
    return job


def call_of(definition: JobDefinition, job: Any) -> tuple[list[Any], dict[str, Any]]:
    return arguments_of(job, *_function_of(definition))


@functools.cache
def _function_of(definition: JobDefinition) -> tuple[Callable[..., Any], inspect.Signature]:
    assert definition.wrapped
    signature, fields = signature_of(definition.wrapped), [f.name for f in definition.declared]
    stored = [each for name, each in signature.parameters.items() if name in fields]
    return definition.wrapped, signature.replace(parameters=stored)


def _skipped(definition: JobDefinition, args: Sequence[Any], kwargs: Mapping[str, Any]) -> int:
    """Return how many of the first parameters the decorator supplies."""
    parameters = _function_of(definition)[1].parameters.values()
    names = [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY and p.name not in kwargs]
    if len(names) <= len(args):
        return 0
    skipped, *others = cast(WrappedFunctionFields, fields_of(definition)).skipped_by(args, names)
    if others and (keys := [name for name in names if name in definition.key_fields]):
        raise InvalidArgument(
            f"{definition.name} has a decorator that supplies an argument, and it is not clear "
            f'which of the others is "{keys[0]}", which is a key. Give that one by '
            "keyword, or annotate the parameters."
        )
    return skipped
