"""The methods of `Run` that are about limits."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NoReturn

from queuety_core import (
    Defer,
    Duration,
    InvalidState,
    Limit,
    Run,
    Wait,
    WhenBlocked,
    as_integer,
    as_seconds,
)
from queuety_limits.keeper import Limits
from queuety_limits.run_slots import RunSlots
from queuety_limits.slots import described, slot_for
from queuety_limits.state import LimitState


def hold(run: Run, limit: Limit) -> AbstractContextManager[None]:
    return run.part(RunSlots).hold(limit)


def spend(run: Run, limit: Limit) -> None:
    run.part(RunSlots).spend(limit)


def adjust(run: Run, key: str, cost: int) -> None:
    slots = run.part(RunSlots)
    if (spent := slots.spent.get(key)) is None or spent.limit.cost is None:
        raise InvalidState(f'This run has spent no cost under the key "{key}".')
    if difference := as_integer(cost, "cost", least=0) - spent.limit.cost:
        slot = slot_for(spent.limit, run, owned=False)
        _edit(run, slot.key, lambda state: state.adjust(spent.lapses_at, difference))
        slots.spent[key] = spent._replace(limit=replace(spent.limit, cost=cost))


def close_limit(run: Run, limit: Limit, seconds: Duration) -> None:
    slot = described(slot_for(limit, run, owned=False), limit, run)
    length = as_seconds(seconds, "seconds")
    _edit(run, slot.key, lambda state: state.close(slot, length))


def block(
    run: Run,
    when_blocked: WhenBlocked,
    reason: str,
    *,
    error: Callable[[str], Exception],
    wait: Defer | Wait,
) -> NoReturn:
    run.part(RunSlots).block(when_blocked, reason, error, wait)


def _edit(run: Run, key: str, apply: Callable[[LimitState], None]) -> None:
    run.transact(lambda tx: tx.part(Limits).edit(key, apply))
