"""The options `unique` and `debounce`: what becomes of a second push of one key.

The jobs of a key stand in a line. The first holds the driver's unique key, and the others wait
for it to end. A push is merged into the last job if that can still do its work, or joins the line.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from queuety_core import (
    Change,
    Flag,
    Option,
    Queuety,
    Transaction,
    as_seconds,
    hookimpl,
    parse_seconds,
)
from queuety_unique import options
from queuety_unique.options import in_place_of

__all__ = ["in_place_of"]


@hookimpl
def queuety_options() -> dict[str, Option]:
    from queuety_unique import pushes

    return {
        options.UNIQUE: Option(
            options.parse_unique,
            complete=options.add_key,
            around_push=pushes.around_push,
            push_alone=pushes.push_alone,
            flag=Flag("Merge it into a job of this key that has yet to start.", "KEY"),
        ),
        "unique_until": Option(options.parse_until),
        "debounce": Option(
            partial(as_seconds, what="debounce"),
            options.check_key,
            flag=Flag("Start this long after the key's last push.", "SECONDS", parse_seconds),
        ),
        "debounce_max": Option(
            partial(as_seconds, what="debounce_max"),
            options.check_max,
            flag=Flag("But at most this long after its first.", "SECONDS", parse_seconds),
        ),
    }


@hookimpl
def queuety_timers(app: Queuety) -> dict[str, Callable[[Mapping[str, Any]], None]]:
    from queuety_unique import lines

    return {lines.TIMER: lambda due: app.transact(partial(lines.recheck, due))}


@hookimpl(trylast=True)  # Another plugin may first push a job in the place of one that has ended.
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ours := [job for job in jobs if options.UNIQUE in job.options]:
        from queuety_unique import lines

        lines.move_up(tx, lines.behind(tx, [job.id for job in ours]))
        lines.forget(tx, [job for job in ours if job.state == "done"])


@hookimpl
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    if ids := [job.id for job in jobs if options.noted_key(job.options)]:
        from queuety_unique import lines

        lines.move_up(tx, lines.lock(tx, ids))


@hookimpl
def queuety_jobs_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    if any("debounce" in job.options for job in jobs):
        from queuety_unique import lines

        lines.forget(tx, jobs)


@hookimpl(optionalhook=True)
def queuety_waits() -> dict[str, str | None]:
    return {"unique": "Waiting for a job with the same unique key to end"}
