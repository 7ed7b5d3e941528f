"""Checks the options that a job's class or a push gives, those of plugins included."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from queuety_core.hookspecs import Option
from queuety_core.model.options import Defaults, JobOptions, check_option_names

declared: dict[str, Option] = {}
"""The options of every plugin that this process has loaded. A class belongs to no one app."""

load_installed: Callable[[], object] = dict
"""Fills `declared` from the installed plugins. The plugin loader, which imports this, sets it."""


def class_defaults(inherited: Defaults, given: Mapping[str, Any]) -> Defaults:
    """Return a base's options with a class's own laid over them. `name` is not inherited."""
    ours = JobOptions.__annotations__
    if given.keys() - ours.keys() - declared.keys():
        load_installed()  # Slow, so only for a class that may need it.
    check_option_names(given, {**ours, **declared})
    changes = {name: value for name, value in given.items() if name in ours and name != "name"}
    theirs = {name: value for name, value in given.items() if name not in ours}
    plugin_options = with_parsed(inherited.plugin_options, theirs, declared)
    return dataclasses.replace(inherited, **changes, plugin_options=plugin_options)


def with_parsed(
    base: Mapping[str, Any], given: Mapping[str, Any], options: Mapping[str, Option]
) -> dict[str, Any]:
    """Lay plugins' options over `base`, in their JSON form. None takes an option away."""
    parsed = {k: None if value is None else options[k].parse(value) for k, value in given.items()}
    return {name: value for name, value in {**base, **parsed}.items() if value is not None}
