"""`emit`: what a job calls."""

import weakref
from typing import Any

from queuety_core import DatabaseUnavailable, Fail, InvalidState, Run, current
from queuety_events.stream import EVENTS, is_full

_BYTES_PER_ENTRY = 24

_room: "weakref.WeakKeyDictionary[Run, int]" = weakref.WeakKeyDictionary()
"""The bytes left under the cap, for a run that shares its stream with earlier runs."""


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
    cap = settings.section("events").max_bytes
    if not run.ran_before:
        return run.append(EVENTS.name, value, cap=cap)
    # `append` counts only this run's entries, so it would tell the job of the cap too late.
    if run not in _room:
        _room[run] = _room_left(run, cap)
    fits = run.append(EVENTS.name, value, cap=cap)
    _room[run] -= _size_of(value)
    return fits and _room[run] >= 0


def _room_left(run: Run, cap: int) -> int:
    try:
        return 0 if is_full(run.app, run.id) else cap - run.app.streams.size(run.id, EVENTS.name)
    except DatabaseUnavailable:
        return cap  # An outage must not fail the job. The cap is applied when entries are stored.


def _size_of(value: Any) -> int:
    import pydantic_core  # Every command loads this module, and few need the library.

    text = pydantic_core.to_json(value, inf_nan_mode="strings", bytes_mode="base64")
    return len(text) + _BYTES_PER_ENTRY
