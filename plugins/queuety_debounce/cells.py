"""What is stored for each debounced key, and how a job waits for the run before it.

A key has at most two jobs that have not ended: an earlier one that has started, and the newest,
which holds the unique key and takes each new payload.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from queuety_core import Transaction

TIMER = "debounce:timer:"

RECHECK_SECONDS = 60.0
"""How often a waiting job is checked, in case a process without this plugin ended the other."""


@dataclass(frozen=True)
class KeyState:
    """A key's cell. It stays while the newest job could be retried."""

    newest: int | None = None
    first_push: float = 0.0
    """When the newest job was first pushed, which `debounce_max` counts from."""
    earlier: int | None = None
    """The job that must end before the newest starts."""


def lock_states(tx: Transaction, keys: Iterable[str]) -> dict[str, KeyState]:
    cell_keys = {key: _state_key(key) for key in keys}
    stored = tx.get_many(cell_keys.values())
    return {key: KeyState(**stored.get(cell_key, {})) for key, cell_key in cell_keys.items()}


def save_state(tx: Transaction, key: str, state: KeyState) -> None:
    if state.newest or state.earlier:
        tx.set(_state_key(key), state)
    else:
        tx.remove(_state_key(key))


def wait_key(key: str) -> str:
    return f"debounce:wait:{key}"


def waiting_for(earlier: int, key: str) -> dict[str, Any]:
    """Return the columns of a job that waits for the earlier job of its key."""
    note = f"It is waiting for job {earlier}, which has the same key, to end."
    return {"status": "waiting", "wait_key": wait_key(key), "waits_for": "debounce", "note": note}


def due_at(moment: float, now: float) -> dict[str, Any]:
    """Return the columns of a job that waits for nothing but its time."""
    status = "delayed" if moment > now else "ready"
    unparked = {"wait_key": None, "waits_for": None, "note": None}
    return {"status": status, "available_at": moment, **unparked}


def _state_key(key: str) -> str:
    return f"debounce:key:{key}"
