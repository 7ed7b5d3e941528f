"""The options `debounce` and `debounce_max`: many pushes of one key become one job."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from queuety_core import Change, Option, Queuety, Transaction, hookimpl
from queuety_debounce import options

__all__: list[str] = []


@hookimpl
def queuety_options() -> dict[str, Option]:
    from queuety_debounce.pushes import around_push

    return {
        options.DEBOUNCE: Option(options.parse, options.check, around_push),
        options.DEBOUNCE_MAX: Option(options.parse_max, options.check_max),
    }


@hookimpl
def queuety_timers(app: Queuety) -> dict[str, Callable[[Mapping[str, Any]], None]]:
    from queuety_debounce import endings
    from queuety_debounce.cells import TIMER

    return {TIMER: partial(endings.check_waiting, app)}


@hookimpl
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := options.debounced(jobs):
        from queuety_debounce import endings

        endings.ended(tx, ours)


@hookimpl
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := options.debounced(jobs):
        from queuety_debounce import endings

        endings.retried(tx, ours)


@hookimpl
def queuety_jobs_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := options.debounced(jobs):
        from queuety_debounce import endings

        endings.deleted(tx, ours)
