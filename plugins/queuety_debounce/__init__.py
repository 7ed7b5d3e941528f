"""The options `debounce` and `debounce_max`: many pushes of one key become one job."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from queuety_core import Change, Option, Queuety, Transaction, hookimpl
from queuety_debounce import endings, options
from queuety_debounce.cells import TIMER
from queuety_debounce.pushes import around_push

__all__: list[str] = []


@hookimpl
def queuety_options() -> dict[str, Option]:
    return {
        options.DEBOUNCE: Option(options.parse, options.check, around_push),
        options.DEBOUNCE_MAX: Option(options.parse_max, options.check_max),
    }


@hookimpl
def queuety_timers(app: Queuety) -> dict[str, Callable[[Mapping[str, Any]], None]]:
    return {TIMER: partial(endings.check_waiting, app)}


@hookimpl
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := options.debounced(jobs):
        endings.ended(tx, ours)


@hookimpl
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := options.debounced(jobs):
        endings.retried(tx, ours)


@hookimpl
def queuety_jobs_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := options.debounced(jobs):
        endings.deleted(tx, ours)
