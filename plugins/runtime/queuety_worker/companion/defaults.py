"""Fills in the `[worker]` settings that the user left out."""

from collections.abc import Iterable, Mapping
from typing import Any

import pydantic

from queuety_core import ConfigError, Queuety, WorkerSettings, one_line
from queuety_worker.hookspecs import Companion


def companions_of(app: Queuety) -> list[Companion]:
    return [make() for make in app.plugins.hook.queuety_companion(app=app)]


def defaults_of(companions: Iterable[Companion]) -> dict[str, Any]:
    """Of two values for a setting the first counts, but all queues do."""
    offers = [companion.defaults() for companion in companions]
    merged = {key: value for offer in reversed(offers) for key, value in offer.items()}
    queues = [queue for offer in offers for queue in offer.get("queues", ())]
    return merged | {"queues": [*WorkerSettings().queues, *queues]} if offers else {}


def apply_defaults(app: Queuety, defaults: Mapping[str, Any] | None) -> None:
    if not defaults:
        return
    given = app.settings.worker
    try:
        merged = WorkerSettings(**{**defaults, **given.model_dump(exclude_unset=True)})
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        text = f"The application's value for [worker] {name} is unfit: {problem['msg']}."
        raise ConfigError(one_line(f"{text} Change it, or set {name} yourself.")) from None
    # Only what the user gave counts as set, so that the worker still finds further queues.
    worker = WorkerSettings.model_construct(given.model_fields_set, **dict(merged))
    app.settings = app.settings.model_copy(update={"worker": worker})
