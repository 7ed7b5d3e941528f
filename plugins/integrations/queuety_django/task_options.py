"""Gives a task the options and middleware of a job."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, Unpack

from queuety_core import InvalidArgument, JobOptions, Middleware

F = TypeVar("F", bound=Callable[..., Any])

Layers: TypeAlias = Sequence[Middleware] | Callable[..., Sequence[Middleware]]

_DJANGOS_OWN = {
    "name": "A task is named by its dotted path",
    "queue": "Write @task(queue_name=...)",
    "priority": "Write @task(priority=...)",
}


def job_options(*, middleware: Layers = (), **options: Unpack[JobOptions]) -> Callable[[F], F]:
    """Decorate a function, below `@task`, with the options that `@job` takes.

    `middleware` is a list, or a function that takes the task's arguments and returns one.
    """
    check_options(options)

    def decorate(function: F) -> F:
        if not inspect.isfunction(function):
            raise InvalidArgument("@job_options goes below @task, next to the function.")
        given = {**options, "middleware": middleware} if middleware else dict(options)
        vars(function)["queuety_options"] = given
        return function

    return decorate


def options_of(function: Callable[..., Any]) -> Mapping[str, Any]:
    return getattr(function, "queuety_options", {})


def check_options(options: Mapping[str, Any]) -> None:
    for name in options.keys() & _DJANGOS_OWN.keys():
        raise InvalidArgument(f'A task does not take the option "{name}". {_DJANGOS_OWN[name]}.')
