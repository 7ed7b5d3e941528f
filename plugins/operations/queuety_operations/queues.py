"""Commands about whole queues: their counts, groups and workers, and pausing them."""

import time

import click

from queuety_core import (
    PAUSED,
    QUEUE_NAME,
    QueueInfo,
    Queuety,
    Stats,
    WorkerInfo,
    as_name,
    json_option,
    one_line,
    pass_app,
    print_json,
    print_table,
    suggestion,
)
from queuety_search import count_pending, span, total_stats

_USUAL = ("pending", "ready", "processing", "done", "failed")
_RARE = ("skipped", "cancelled")
"""Shown only when they count something, so that the usual table fits 80 columns."""


@click.command()
@click.argument("queue", type=QUEUE_NAME, required=False)
@click.option("--watch", is_flag=True, help="Refresh each second, until Ctrl-C.")
@json_option
@pass_app
def stats(app: Queuety, queue: str | None, watch: bool, as_json: bool) -> None:
    """Count the jobs in each queue."""
    try:
        while True:
            known = app.queues()
            queues = known if queue is None else [_named(queue, known)]
            if as_json:
                report = {**vars(total_stats(queues)), "queues": queues}
                print_json(report, indent=None if watch else 2)
            else:
                if watch:
                    click.clear()
                _print_queues(queues)
                _note_if_unused(queue, known)
            if not watch:
                return
            time.sleep(1)
    except KeyboardInterrupt:
        if not watch:
            raise


@click.command()
@click.argument("queue", type=QUEUE_NAME, required=False)
@json_option
@pass_app
def pending(app: Queuety, queue: str | None, as_json: bool) -> None:
    """Count the pending jobs by what they wait for."""
    counts = count_pending(app)
    rows = [
        (name, kind, number, counts.kinds[kind])
        for name in counts.by_queue
        if queue in (None, name)
        for kind, number in counts.of(name).items()
        if number
    ]
    if as_json:
        print_json(counts.of(queue))
    elif rows:
        print_table(["Queue", "Kind", "Jobs", "Meaning"], rows)
    else:
        click.echo("No job is pending.")
        _note_if_unused(queue, app.queues())


@click.command()
@click.argument("queue", type=QUEUE_NAME, default="default")
@click.option("--limit", default=100, show_default=True, type=click.IntRange(1), metavar="N")
@json_option
@pass_app
def groups(app: Queuety, queue: str, limit: int, as_json: bool) -> None:
    """List a queue's groups that have ready or running jobs, the busiest first."""
    found = app.groups(queue, limit + 1)
    if as_json:
        print_json([vars(group) | {"caps": group.caps._asdict()} for group in found[:limit]])
    elif not found:
        click.echo(one_line(f'No group of the queue "{queue}" has a ready or running job.'))
    else:
        print_table(
            ["Group", "Ready", "Processing", "Cap"],
            [
                (group.name or "(none)", group.ready, group.running, group.caps.group_concurrency)
                for group in found[:limit]
            ],
        )
        if cap := found[0].caps.concurrency:
            click.echo(f"The whole queue has a cap of {cap}.")
    if found[limit:]:
        click.echo("There are more. Raise --limit to see them.", err=True)


@click.command()
@json_option
@pass_app
def workers(app: Queuety, as_json: bool) -> None:
    """List the workers that are alive."""
    found = app.workers()
    if as_json:
        print_json(found)
    elif not found:
        click.echo('No worker is alive. Start one with "queuety work".')
    else:
        now = app.now()
        print_table(
            ["Worker", "Queues", "Processes", "Threads", "Up for", "Last seen"],
            [
                (
                    worker.id,
                    ", ".join(_with_cap(worker, queue) for queue in worker.queues),
                    worker.processes,
                    worker.threads,
                    span(now - worker.started_at.timestamp()),
                    f"{span(now - worker.seen_at.timestamp())} ago",
                )
                for worker in found
            ],
        )


@click.command()
@click.argument("queue", type=QUEUE_NAME, default="default")
@json_option
@pass_app
def pause(app: Queuety, queue: str, as_json: bool) -> None:
    """Stop workers from starting a queue's jobs."""
    app.pause(queue)
    if as_json:
        print_json({"queue": queue, "paused": True})
    else:
        click.echo(one_line(f'Paused the queue "{queue}".'))
        _note_if_unused(queue, app.queues())


@click.command()
@click.argument("queue", type=QUEUE_NAME, default="default")
@json_option
@pass_app
def resume(app: Queuety, queue: str, as_json: bool) -> None:
    """Let workers start a paused queue's jobs again."""
    paused = [key.removeprefix(PAUSED) for key in app.scan(PAUSED)]
    app.resume(queue)
    if as_json:
        print_json({"queue": queue, "paused": False})
    elif queue in paused:
        click.echo(one_line(f'Resumed the queue "{queue}".'))
    else:
        click.echo(one_line(f'The queue "{queue}" was not paused.{suggestion(queue, paused)}'))


def _with_cap(worker: WorkerInfo, queue: str) -> str:
    cap = worker.local_concurrency.get(queue)
    return f"{queue} ({cap} at once)" if cap else queue


def _named(queue: str, known: list[QueueInfo]) -> QueueInfo:
    empty = QueueInfo(as_name(queue, "queue"), Stats(), False, 0, None)
    return next((info for info in known if info.name == queue), empty)


def _note_if_unused(queue: str | None, known: list[QueueInfo]) -> None:
    """A queue needs no creating, so a mistyped name is no error. But it should be noticed."""
    used = [info.name for info in known if info.workers or info.stats != Stats()]
    if queue is not None and queue not in used:
        click.echo(
            one_line(f'The queue "{queue}" has no jobs and no worker.{suggestion(queue, used)}')
        )


def _print_queues(queues: list[QueueInfo]) -> None:
    everything = total_stats(queues)
    states = [*_USUAL, *(state for state in _RARE if getattr(everything, state))]
    rows = [
        (
            info.name + " (paused)" * info.paused,
            *(getattr(info.stats, state) for state in states),
            info.workers,
            None if info.oldest_wait is None else span(info.oldest_wait),
        )
        for info in queues
    ]
    if len(rows) != 1:
        rows.append(("(all)", *(getattr(everything, state) for state in states), None, None))
    print_table(["Queue", *map(str.capitalize, states), "Workers", "Oldest wait"], rows)
    for info in queues:
        if info.stats.pending and not info.workers:
            click.echo(one_line(f'The queue "{info.name}" has jobs, but no worker.'))
