"""Keeps what a test registers, imports or makes the default away from the tests after it."""

import contextlib
import sys

from queuety_core.app import queuety as app
from queuety_core.jobs import registry


@contextlib.contextmanager
def isolated(folder, *, keep_jobs=True):
    """Afterwards, forget new jobs, the default app, and modules imported from `folder`."""
    jobs, path, modules, default = {**registry.by_name}, [*sys.path], {*sys.modules}, app._default
    app._default = None
    if not keep_jobs:
        registry.by_name.clear()
    try:
        yield
    finally:
        if app._default:
            app._default.close()
        app._default, sys.path[:] = default, path
        registry.by_name.clear()
        registry.by_name.update(jobs)
        for name in sys.modules.keys() - modules:
            if str(folder) in (vars(sys.modules[name]).get("__file__") or ""):
                del sys.modules[name]
