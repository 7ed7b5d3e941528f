"""Describes the limits that are in use."""

from queuety_core import PARKED, Cells, LimitInfo, Query, Queuety, as_integer, moment
from queuety_limits.keys import LIMIT
from queuety_limits.state import LimitState


def limits(app: Queuety, limit: int = 100) -> list[LimitInfo]:
    """Start with those that the most jobs wait for."""
    most, parked = as_integer(limit, "limit"), app.count(Query(statuses=["waiting"]), ["wait_key"])
    blocking = [key for (key,) in parked if key and key.startswith(LIMIT)]
    blocking.sort(key=lambda key: -parked[key,])
    keys = dict.fromkeys(
        blocking[:most] + [c.key for c in app.driver.scan_cells(LIMIT, limit=most)]
    )
    found = [_describe(app, key) for key in list(keys)[:most]]
    found.sort(key=lambda info: (-info.waiting, info.key))
    return [info for info in found if info.used or info.waiting or info.closed_until]


def explain(app: Queuety, key: str) -> str:
    limit = _describe(app, key)
    if limit.closed_until:
        until = f"{limit.closed_until:%Y-%m-%d %H:%M:%S} UTC"
        return f"It is waiting for {limit.label}, which is closed until {until}."
    return f"It is waiting for {limit.label}{held_by(limit.holders)}."


def held_by(holders: tuple[int, ...]) -> str:
    if not holders:
        return ""
    more = f" and {len(holders) - 5} more" if len(holders) > 5 else ""
    return f", held by job{'s' * (len(holders) > 1)} {', '.join(map(str, holders[:5]))}{more}"


def _describe(app: Queuety, key: str) -> LimitInfo:
    limit = LimitState(Cells(app.driver, locking=False), key, app.now())
    state = limit.state
    waiting = app.count(Query(statuses=PARKED, wait_keys=[limit.key]), ["wait_key"])
    room = limit.room(state.capacity)
    return LimitInfo(
        state.name,
        state.label,
        state.capacity,
        # Jobs that share a lock in turn are all among its holders.
        used=state.capacity - max(room, 0) if state.holders else state.capacity - room,
        holders=tuple(map(int, state.holders)),
        waiting=sum(waiting.values()),
        closed_until=moment(limit.closed_until) if limit.closed_until else None,
    )
