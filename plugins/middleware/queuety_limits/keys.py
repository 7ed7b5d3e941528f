"""The keys of limits' cells. They are in users' databases, so a change needs a migration."""

import functools
import hashlib
from collections.abc import Mapping
from itertools import chain, repeat

from queuety_core import Claim

CHANNEL = "limits"

LIMIT = "queuety:gate:"
"""Starts the key of the cell that holds a limit's slots, and those that blocked jobs wait on."""

FIRST_LOCK = "queuety:gate"
"""Sorts before every limit's key. Its cell is only ever locked."""

MOST_LIMITS = 12
"""As many as fit in a key."""

_KEY_LENGTH = len(LIMIT) + 33


@functools.lru_cache(maxsize=4096)
def limit_key(name: str) -> str:
    """Return the key of a limit's cell. It is a digest, since the name may be unfit to store."""
    return f"{LIMIT}#{hashlib.blake2b(name.encode(), digest_size=16).hexdigest()}"


def lapse_chunk_key(limit_key: str, number: int) -> str:
    """Return the key of a cell that holds some of a rate limit's lapse times."""
    return f"queuety:lapses:{number}:{limit_key.removeprefix(LIMIT)}"


def line_key(costs: Mapping[str, int | None], claim: Claim) -> str:
    """Return the key that a job waits on, given its limits and what it costs under each.

    Jobs share it if they share limits, turn and priority. A row has room for one cost, so they must
    also cost about the same under all limits but the first.
    """
    names = "".join(key.removeprefix(LIMIT) for key in costs)
    others = ":".join(map(_rounded_up, [*costs.values()][1:]))
    turn = f"{_tag(claim.queue)}:{_tag(claim.group or '')}:{claim.priority}"
    return f"{LIMIT}{names}:{turn}:{others}".rstrip(":")


def costs_of(wait_key: str | None, first: int | None = None) -> dict[str, int | None]:
    """Return a line's limits, each with the most that its jobs cost there. A row has the first."""
    others = (wait_key or "").removeprefix(LIMIT).split(":")[4:]
    costs = chain([first], (int(each) if each else None for each in others), repeat(None))
    return dict(zip(limits_of(wait_key), costs, strict=False))


def limits_of(wait_key: str | None) -> list[str]:
    """Return the keys of the limits that a line waits for."""
    if not (wait_key and wait_key.startswith(LIMIT)):
        return []
    if len(wait_key) == _KEY_LENGTH:
        return [wait_key]
    names = wait_key.removeprefix(LIMIT).partition(":")[0]
    return [f"{LIMIT}#{name}" for name in names.split("#")[1:]]


def queue_tag(line_key: str) -> str:
    return "".join(line_key.removeprefix(LIMIT).split(":")[1:2])


def group_tag(line_key: str) -> str:
    """Return what the lines of one group in one queue have in common."""
    return "".join(line_key.removeprefix(LIMIT).split(":")[1:3])


def places_prefix(limit_key: str, queue_tag: str) -> str:
    """Return the start of the keys of the cells that hold a queue's lines at a limit, in order."""
    return f"queuety:places:{limit_key.removeprefix(LIMIT)}:{queue_tag}:"


def placed_key(line_key: str) -> str:
    """Return the key of a cell that exists while a line's place is in a cell of its own."""
    return f"queuety:line:{line_key.removeprefix(LIMIT)}"


def _rounded_up(cost: int | None) -> str:
    """Add less than a quarter, so that there are few lines."""
    if cost is None:
        return ""
    step = 1 << max(cost.bit_length() - 3, 0)
    return str(-(-cost // step) * step)


def _tag(name: str) -> str:
    return hashlib.blake2b(name.encode(), digest_size=6).hexdigest()
