"""Checks the options that a job's class gives."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from queuety_core.model.options import Defaults, JobOptions, check_option_names


def class_defaults(inherited: Defaults, given: Mapping[str, Any]) -> Defaults:
    """Return a base's options with a class's own laid over them. `name` is not inherited."""
    check_option_names(given, JobOptions.__annotations__)
    return dataclasses.replace(inherited, **{k: v for k, v in given.items() if k != "name"})
