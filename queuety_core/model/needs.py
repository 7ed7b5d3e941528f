"""The plugins that a job needs: those whose hooks must hear when it ends, is retried or is deleted.

A process without one of them would skip its hooks in silence, so it leaves the job as it is. The
names are stored among the job's options, which a plain job does not have, and so does not pay for.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from queuety_core.base.errors import InvalidState
from queuety_core.model.records import Change

NEEDS = "queuety:needs"
"""Also a key in a cell's value: the plugins that a worker must have to see to its expiry."""


def with_needs(options: Mapping[str, Any], plugins: Iterable[str]) -> dict[str, Any]:
    """Return the options of a job that also needs these plugins."""
    names = sorted({*options.get(NEEDS, ()), *plugins})
    return {**options, NEEDS: names} if names else {**options}


def cell_needing(plugin: str, **fields: object) -> str:
    """Return the JSON of a cell whose expiry a worker without the plugin leaves for another."""
    return json.dumps(with_needs(fields, [plugin]))


def without_needs(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options as an application sees them: only those that it can give."""
    return {name: value for name, value in options.items() if name != NEEDS}


def missing_plugin(options: Mapping[str, Any], loaded: Collection[str]) -> str | None:
    """Return the name of a plugin that a job with these options needs, and that is not loaded."""
    for name in options.get(NEEDS, ()):
        if name not in loaded:
            return str(name)
    return None


def refuse_missing(changes: Iterable[Change], loaded: Collection[str]) -> None:
    """Raise, which rolls the transaction back, if a plugin would miss one of the changes."""
    for job in changes:
        if job.options and (name := missing_plugin(job.options, loaded)):
            raise InvalidState(
                f'Job {job.id} needs the plugin "{name}", so this process cannot end, retry or '
                "delete it. Install the plugin, or take it out of disable_plugins."
            )
