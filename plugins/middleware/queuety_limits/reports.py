"""Describes the limits that are in use."""

from collections import Counter
from dataclasses import replace

from queuety_core import Cells, LimitInfo, Query, Queuety, as_integer, moment
from queuety_limits.keys import LIMIT, limits_of
from queuety_limits.state import MOST_WOKEN, LimitState
from queuety_limits.stored import StoredLimit
from queuety_limits.turns import waiters

_MOST_OVERDUE = 10_000
_MOST_LINES_COUNTED = 100


def limits(app: Queuety, limit: int = 100) -> list[LimitInfo]:
    """Start with those that the most jobs wait for."""
    most, waiting = as_integer(limit, "limit"), Counter[str]()
    for (line,), jobs in app.count(Query(statuses=["waiting"]), ["wait_key"]).items():
        waiting.update(dict.fromkeys(limits_of(line), jobs))
    keys = [key for key, _ in waiting.most_common(most)]
    keys += [cell.key for cell in app.driver.scan_cells(LIMIT, limit=most)]
    found = [
        replace(_describe(state), waiting=waiting[key])
        for key in [*dict.fromkeys(keys)][:most]
        if (state := _read(app, key)).state.label
    ]
    found.sort(key=lambda info: (-info.waiting, info.key))
    return [info for info in found if info.used or info.waiting or info.closed_until]


def overdue(app: Queuety) -> dict[str, int]:
    """Count, by queue, the waiting jobs that would be woken now if a worker saw to the timers."""
    counts, looked_at = Counter[str](), 0
    for cell in app.driver.scan_cells(LIMIT, limit=_MOST_OVERDUE, expired_by=app.now()):
        stored = StoredLimit.parse(cell.value)
        if not (stored.lines or stored.crowded):
            continue
        limit = _read(app, cell.key)
        limit.keep_for(None)
        woken = Counter[str]()
        # Each queue is offered all the room, since any of them may be the one to get a worker.
        for line in limit.lines.front():
            if (looked_at := looked_at + 1) > _MOST_LINES_COUNTED and counts[line.queue]:
                continue
            first, *rest = [limit if k == cell.key else _read(app, k) for k in limits_of(line.key)]
            room = min(each.free() for each in (first, *rest)) - woken[line.queue]
            for row in app.select(waiters(line, min(room, MOST_WOKEN))) if room > 0 else ():
                woken[line.queue] += first.cost_of(row)
                if woken[line.queue] > first.free():
                    break
                counts[row.queue] += 1
    return dict(+counts)


def explain(app: Queuety, line_key: str) -> str | None:
    known = [state for key in limits_of(line_key) if (state := _read(app, key)).state.label]
    if not known:
        return None
    limit = _describe(min(known, key=LimitState.free))
    if limit.closed_until:
        until = f"{limit.closed_until:%Y-%m-%d %H:%M:%S} UTC"
        return f"It is waiting for {limit.label}, which is closed until {until}."
    return f"It is waiting for {limit.label}{held_by(limit.holders)}."


def held_by(holders: tuple[int, ...]) -> str:
    if not holders:
        return ""
    more = f" and {len(holders) - 5} more" if len(holders) > 5 else ""
    return f", held by job{'s' * (len(holders) > 1)} {', '.join(map(str, holders[:5]))}{more}"


def _read(app: Queuety, key: str) -> LimitState:
    return LimitState(app.driver, Cells(app.driver, locking=False), key, app.now())


def _describe(limit: LimitState) -> LimitInfo:
    state = limit.state
    room = limit.room(state.capacity)
    return LimitInfo(
        state.name,
        state.label,
        state.capacity,
        # Jobs that share a lock in turn are all among its holders.
        used=state.capacity - max(room, 0) if state.holders else state.capacity - room,
        holders=tuple(map(int, state.holders)),
        waiting=0,
        closed_until=moment(limit.closed_until) if limit.closed_until else None,
    )
