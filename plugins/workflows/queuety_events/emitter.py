"""`emit`: what a job calls."""

from typing import Any

from queuety_core import Fail, InvalidState, current
from queuety_events.stream import EVENTS
from queuety_streams import count_earlier_runs


def emit(value: Any) -> bool:
    """Add a value, in its JSON form, to the running job's events. Does not wait for the database.

    Returns False once the job's events have reached `[events] max_bytes`, and are dropped.
    """
    try:
        run = current()
    except InvalidState:
        raise InvalidState("emit works only inside a running job.") from None
    settings = run.app.settings
    if "events" in settings.disable_plugins:
        raise Fail('emit needs the plugin "events". Take it out of disable_plugins.')
    if any(run.app.plugins.hook.queuety_is_replaying()):
        return True  # An earlier run has emitted it.
    count_earlier_runs(run, EVENTS.name)
    return run.append(EVENTS.name, value, cap=settings.section("events").max_bytes)
