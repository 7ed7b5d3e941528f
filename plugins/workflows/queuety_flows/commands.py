"""`queuety flows`."""

import click

import queuety_flows  # Its names load at first use, so `--help` loads none of them.
from queuety_core import Query, Queuety, State, json_option, pass_app, print_json, print_table
from queuety_search import job_detail

_limit = click.option("--limit", type=click.IntRange(min=0), default=50, show_default=True)
_before = click.option("--before", metavar="ID", help="Only flows older than this one.")


@click.group(invoke_without_command=True)
@_limit
@_before
@json_option
@click.pass_context
def flows(ctx: click.Context, limit: int, before: str | None, as_json: bool) -> None:
    """List flows, newest first; or show, cancel or retry one."""
    if ctx.invoked_subcommand is None:
        _list(limit, before, as_json)
    elif as_json:
        ctx.default_map = {ctx.invoked_subcommand: {"as_json": True}}


@pass_app
def _list(app: Queuety, limit: int, before: str | None, as_json: bool) -> None:
    found = queuety_flows.list_flows(app, limit=limit, before=before)
    if as_json:
        print_json(found)
    elif not found:
        click.echo("There are no flows.")
    else:
        headers = ["ID", "Kind", "Name", "State", "Jobs", "Remaining", "Failed", "Dispatched"]
        rows = [
            [f.id, f.kind, f.name, _state(f), f.total, f.remaining, f.failed, f.created_at]
            for f in found
        ]
        print_table(headers, rows)


@flows.command()
@click.argument("id")
@click.option("--state", type=click.Choice([state.value for state in State]), help="Of its jobs.")
@_limit
@json_option
@pass_app
def show(app: Queuety, id: str, state: str | None, limit: int, as_json: bool) -> None:
    """Show a flow's progress and its jobs."""
    flow, jobs = (
        queuety_flows.get_flow(app, id),
        queuety_flows.flow_jobs(app, id, state=state, limit=limit + 1),
    )
    if as_json:
        print_json({**vars(flow), "jobs": jobs[:limit]})
        return
    counts = {name: getattr(flow, name) for name in ("done", "skipped", "failed", "cancelled")}
    endings = "".join(f", {count} {name}" for name, count in counts.items() if count)
    facts = {
        "Flow": flow.id,
        "Kind": flow.kind,
        "Name": flow.name,
        "State": _state(flow),
        "Jobs": f"{flow.total - flow.remaining} of {flow.total} ended{endings}",
        "Dispatched": flow.created_at,
        "Finished": flow.finished_at,
        **{r.title(): _callback(app, job) for r, job in flow.callbacks.items()},
    }
    print_table(["", ""], [fact for fact in facts.items() if fact[1] is not None])
    now = app.now()
    if rows := [[j.id, j.name, j.state, job_detail(j, now)] for j in jobs[:limit]]:
        click.echo()
        print_table(["Job", "Name", "State", "Detail"], rows)
    if len(jobs) > limit:
        click.echo("There are more. Raise --limit, or choose a --state.")


@flows.command()
@click.argument("id")
@json_option
@pass_app
def cancel(app: Queuety, id: str, as_json: bool) -> None:
    """Cancel a flow's jobs that have not ended."""
    from queuety_flows.flow_actions import cancel_and_count

    if as_json:
        print_json({"cancelled": queuety_flows.cancel_flow(app, id)})
    else:
        count, others = cancel_and_count(app, id)
        click.echo(f"{count} job{'s' * (count != 1)} cancelled.{others}")


@flows.command()
@click.argument("id")
@json_option
@pass_app
def retry(app: Queuety, id: str, as_json: bool) -> None:
    """Retry a flow's failed and cancelled jobs."""
    count = queuety_flows.retry_flow(app, id)
    if as_json:
        print_json({"retried": count})
    else:
        click.echo(f"{count} job{'s' * (count != 1)} retried.")


def _state(flow: "queuety_flows.FlowRecord") -> str:
    others = flow.other_failures
    return flow.state + f", {others} other failure{'s' * (others != 1)}" * bool(others)


def _callback(app: Queuety, job: int | None) -> str:
    if not job:
        return "not pushed"
    return f"job {job}, {next((row.state for row in app.select(Query(ids=[job]))), 'deleted')}"
