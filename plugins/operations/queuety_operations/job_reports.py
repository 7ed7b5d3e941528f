"""Commands that report on jobs."""

import dataclasses
import json
from typing import Any

import click

from queuety_core import (
    Attempt,
    JobRecord,
    Queuety,
    Search,
    State,
    UnstoredResult,
    json_option,
    one_line,
    pass_app,
    print_json,
    print_table,
)
from queuety_operations.filters import filter_options
from queuety_operations.progress import progress_bar
from queuety_search import Masker, job_detail, percent, span

_MAX_ID = 2**63 - 1


@click.command()
@filter_options
@click.option("--limit", default=100, show_default=True, type=click.IntRange(1), metavar="N")
@click.option("--before", type=int, metavar="ID", help="Start below this id, for the next page.")
@json_option
@pass_app
def jobs(app: Queuety, limit: int, before: int | None, as_json: bool, **filters: Any) -> None:
    """List jobs, newest first."""
    found, has_more = _newest(app, limit, before, filters)
    if as_json:
        print_json([_as_seen(app, job) for job in found])
        return
    if not found:
        click.echo("No job matches.")
        if filters.get("payload") or filters.get("meta"):
            click.echo("""Quote digits that are stored as text, as in 'zip="10115"'.""")
        return
    now = app.now()
    print_table(
        ["Id", "Name", "Queue", "State", "Attempts", "Age", "Detail"],
        [_summary(job, now) for job in found],
        clip=True,
    )
    if has_more:
        click.echo(f"There are more. For the next page, add --before {found[-1].id}.", err=True)


@click.command()
@click.argument("id", type=int)
@json_option
@pass_app
def show(app: Queuety, id: int, as_json: bool) -> None:
    """Show a job, with each of its runs. Secrets are masked, except with --json."""
    if as_json:
        print_json(_as_seen(app, app.get(id)))
        return
    job = Masker(app).job(app.get(id))
    fields: dict[str, Any] = vars(job) | {
        "payload": _as_text(job.payload),
        "meta": _as_text(job.meta or None),
        "options": _as_text(job.options or None),
        "result": _as_text(job.result),
        "progress": _progress(job),
        **dict.fromkeys(["history", "stored_payload", "stored_result"]),
        "why": app.why(id) if job.state is State.PENDING else None,
    }
    print_table(["", ""], [item for item in fields.items() if item[1] is not None])
    for place, attempt in enumerate(job.history, 1):
        _print_run(place, attempt)


@click.command()
@click.argument("id", type=int)
@json_option
@pass_app
def why(app: Queuety, id: int, as_json: bool) -> None:
    """Say what a job is waiting for."""
    sentence = app.why(id)
    if as_json:
        print_json({"id": id, "why": sentence})
    else:
        click.echo(one_line(sentence))


def _newest(
    app: Queuety, limit: int, before: int | None, filters: dict[str, Any]
) -> tuple[list[JobRecord], bool]:
    """Return a page of jobs, and whether there are more. A search in payloads shows progress."""
    search = Search.of(app, **filters)
    if not search.reads_jobs:
        found = app.jobs(limit=limit, before=before, **filters)
        is_full = len(found) == limit
        return found, is_full and bool(app.jobs(limit=1, before=found[-1].id, **filters))
    bound = None if before is None else min(max(before, 0), _MAX_ID)
    ids: list[int] = []
    with progress_bar("Searching") as show:
        for step in search.where(before=bound).steps():
            ids += [row.id for row in step.rows]
            show(step.progress, 1)
            if len(ids) > limit:
                break
    return app.jobs(ids=ids[:limit], limit=limit), len(ids) > limit


def _as_seen(app: Queuety, job: JobRecord) -> JobRecord:
    seen = app.plugins.hook.queuety_show_payload(name=job.name, payload=job.payload, meta=job.meta)
    return dataclasses.replace(job, payload=seen) if seen else job


def _summary(job: JobRecord, now: float) -> tuple[object, ...]:
    age, wait = now - job.created_at.timestamp(), job.available_at.timestamp() - now
    details = [job_detail(job, now)]
    if job.state is State.PENDING and wait > 0:
        details.insert(0, f"Due in {span(wait)}.")
    if job.state is State.PROCESSING:
        details = [_progress(job)]
    detail = " ".join(filter(None, details))
    detail = detail if len(detail) <= 200 else f"{detail[:200]}..."
    return job.id, job.name, job.queue, job.state, job.attempts, span(age), detail


def _progress(job: JobRecord) -> str | None:
    return f"{percent(job.progress.fraction)} {job.progress.message}" if job.progress else None


def _as_text(value: object) -> str | None:
    if isinstance(value, UnstoredResult):
        return f"Not stored: {value.unstored}"
    return None if value is None else json.dumps(value, ensure_ascii=False)


def _print_run(place: int, attempt: Attempt) -> None:
    ending = f"{attempt.outcome} after {attempt.seconds:.3f} s on {attempt.worker}"
    title = f"Run {place}, attempt {attempt.number}: {ending}"
    click.echo(f"\n{one_line(title)}, started {attempt.started_at:%Y-%m-%d %H:%M:%S %Z}")
    error = ": ".join(filter(None, [attempt.error_class, attempt.message]))
    trace = attempt.traceback or ""
    # Indented, so that a job's text cannot pass for a line of ours.
    for line in [*trace.splitlines(), *([] if error in trace else error.splitlines())]:
        click.echo(f"  {one_line(line)}")
