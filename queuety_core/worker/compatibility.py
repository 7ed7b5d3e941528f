"""Job modules that a runner cannot work with."""

import sys

from queuety_core.base.errors import ConfigError


def refuse_green_threads() -> None:
    """Raise if importing the jobs made gevent patch `threading`. A runner needs real threads."""
    monkey = sys.modules.get("gevent.monkey")
    if monkey and monkey.is_module_patched("threading"):
        raise ConfigError(
            "imports: a module calls gevent's patch_all(), and a worker cannot run on patched "
            "threads. Make that call only where your web server starts, and set [worker] threads "
            "to run many jobs at once."
        )
