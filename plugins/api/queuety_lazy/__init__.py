"""Lets a package import each of its public names when that is first used.

Every command loads every plugin, and pytest loads one in every run, so a plugin's `__init__.py`
must be quick. For the same reason this package imports nothing of Queuety.
"""

import importlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

__all__ = ["lazy_names"]


def lazy_names(package: str, names_by_module: Mapping[str, Iterable[str]]) -> Callable[[str], Any]:
    """Return a `__getattr__` for `package`. A module's name may be relative, as in `".jobs"`."""
    homes = {name: module for module, names in names_by_module.items() for name in names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name], package), name)

    return find
