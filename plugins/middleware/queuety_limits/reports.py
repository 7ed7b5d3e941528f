"""Describes the limits that are in use."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from queuety_core import Cells, JobRow, LimitInfo, Query, Queuety, as_integer, moment
from queuety_limits.keys import LIMIT, limits_of
from queuety_limits.state import MOST_WOKEN, LimitState
from queuety_limits.stored import StoredLimit
from queuety_limits.turns import waiters

_MOST_OVERDUE = 10_000
_MOST_LINES_COUNTED = 100
_PAGE = 1000


def limits(app: Queuety, limit: int = 100) -> list[LimitInfo]:
    most, waiting = as_integer(limit, "limit"), Counter[str]()
    for (line,), jobs in app.count(Query(statuses=["waiting"]), ["wait_key"]).items():
        waiting.update(dict.fromkeys(limits_of(line), jobs))
    for row in overdue(app):  # These count as ready.
        waiting.subtract(key for key in limits_of(row.wait_key) if waiting[key])
    found = (_describe(each, waiting[each.key]) for each in _every_limit(app) if each.state.label)
    return most_pressing((it for it in found if it.used or it.waiting or it.closed_until), most)


def most_pressing(limits: Iterable[LimitInfo], most: int) -> list[LimitInfo]:
    """Start with those that the most jobs wait for, then the held or closed, then the full."""
    return heapq.nsmallest(
        most,
        limits,
        lambda it: (-it.waiting, not (it.holders or it.closed_until), it.has_room, it.key),
    )


def overdue(app: Queuety) -> list[JobRow]:
    """Return the waiting jobs that would be woken now if a worker saw to the timers."""
    by_queue, looked_at = defaultdict[str, list[JobRow]](list), 0
    for cell in app.driver.scan_cells(LIMIT, limit=_MOST_OVERDUE, expired_by=app.now()):
        stored = StoredLimit.parse(cell.value)
        if not (stored.lines or stored.crowded):
            continue
        limit = _read(app, cell.key)
        limit.keep_for(None)
        woken = Counter[str]()
        # Each queue is offered all the room, since any of them may be the one to get a worker.
        for line in limit.lines.front():
            if (looked_at := looked_at + 1) > _MOST_LINES_COUNTED and by_queue[line.queue]:
                continue
            first, *rest = [limit if k == cell.key else _read(app, k) for k in limits_of(line.key)]
            room = min(each.free() for each in (first, *rest)) - woken[line.queue]
            for row in app.select(waiters(line, min(room, MOST_WOKEN))) if room > 0 else ():
                woken[line.queue] += first.cost_of(row)
                if woken[line.queue] > first.free():
                    break
                by_queue[row.queue].append(row._replace(available_at=cell.expires_at or 0))
    return [row for rows in by_queue.values() for row in rows]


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


def _every_limit(app: Queuety) -> Iterator[LimitState]:
    """Their keys are digests, so the one that matters may be anywhere among them."""
    after = ""
    while page := app.driver.scan_cells(LIMIT, after=after, limit=_PAGE):
        cells, now, after = Cells(app.driver, locking=False), app.now(), page[-1].key
        cells.note_locked([cell.key for cell in page], page)
        yield from (LimitState(app.driver, cells, cell.key, now) for cell in page)


def _describe(limit: LimitState, waiting: int = 0) -> LimitInfo:
    state = limit.state
    room = limit.room(state.capacity)
    return LimitInfo(
        state.name,
        state.label,
        state.capacity,
        # Jobs that share a lock in turn are all among its holders.
        used=state.capacity - max(room, 0) if state.holders else state.capacity - room,
        holders=tuple(map(int, state.holders)),
        waiting=waiting,
        closed_until=moment(limit.closed_until) if limit.closed_until else None,
        needed=max(state.costs.next_cost if state.costs and waiting else 1, 1),
    )
