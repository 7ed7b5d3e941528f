"""Refuses job modules that let gevent patch the threads of a runner."""

import sys

from queuety_core import ConfigError, Queuety


def import_jobs_for_worker(app: Queuety) -> None:
    try:
        app.import_jobs()
    finally:
        _refuse_green_threads()  # Patching may also be why the import failed.


def _refuse_green_threads() -> None:
    """Raise if importing the jobs made gevent patch `threading`. A runner needs real threads."""
    monkey = sys.modules.get("gevent.monkey")
    if monkey and monkey.is_module_patched("threading"):
        raise ConfigError(
            "imports: a module calls gevent's patch_all(), and a worker cannot run on patched "
            "threads. Make that call only where your web server starts, and set [worker] threads "
            "to run many jobs at once."
        )
