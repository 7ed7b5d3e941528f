"""The installed plugins, and what they provide to code that has no app."""

import functools
import pkgutil
import sys
from typing import Any

import importlib_metadata

from queuety_core.base.errors import ConfigError


@functools.cache
def entry_points() -> list[importlib_metadata.EntryPoint]:
    found = importlib_metadata.entry_points(group="queuety")
    return sorted(found, key=lambda point: (point.name, point.value))


@functools.cache
def provided_in_process(name: str) -> Any:
    """Return what an installed plugin supplies under this name, through `queuety_provides`."""
    problems = ""
    # Those that an app has loaded are asked first, so that one that it disables is not imported.
    for point in sorted(entry_points(), key=lambda point: point.module not in sys.modules):
        try:
            provides = getattr(point.load(), "queuety_provides", None)
            path = provides and (provides() or {}).get(name)
        except (Exception, SystemExit) as error:
            problems += f' The plugin "{point.name}" is broken ({error}).'
        else:
            if path:
                return pkgutil.resolve_name(path)
    raise ConfigError(f'No installed plugin provides "{name}".{problems}')
