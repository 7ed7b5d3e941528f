"""Commands that run a worker, and probe one."""

import contextlib
import importlib.util
import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from queuety_core import (
    QUEUE_NAME,
    SECONDS,
    Queuety,
    QueuetyError,
    json_option,
    one_line,
    open_app,
    pass_app,
    print_json,
)
from queuety_worker import signals

if TYPE_CHECKING:
    from queuety_worker.supervisor import Worker

_LOG_BACKLOG_BYTES = 1 << 20


@click.command()
@click.argument("queues", metavar="[QUEUE]...", type=QUEUE_NAME, nargs=-1)
@click.option("--burst", is_flag=True, help="Exit once no job is ready or running.")
@click.option("--quiet", is_flag=True, help="Print only failures and warnings.")
@click.option("--processes", type=click.IntRange(1), metavar="N", help="Default: one for each CPU.")
@click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="Jobs at once in each process."
)
@click.option("--reload", is_flag=True, help="Restart the runners when code changes.")
@click.option("--json", "log_format", flag_value="json", help="Print JSON lines.")
def work(burst: bool, quiet: bool, reload: bool, queues: tuple[str, ...], **flags: Any) -> None:
    """Run jobs until stopped."""
    signals.exit_on_terminate()
    from queuety_worker.log_formats import log_to_stdout
    from queuety_worker.output import protect_output
    from queuety_worker.supervisor import Worker

    names = [name.strip() for argument in queues for name in argument.split(",")]
    given = {name: value for name, value in {"queues": names, **flags}.items() if value}
    app = open_app(worker=given)
    level = logging.WARNING if quiet else logging.INFO
    worker: Worker | None = None
    unread = threading.Event()

    def stop_unread() -> None:
        # As any command does when its pipe closes, as in `queuety work | head`.
        unread.set()
        if worker:
            worker._stop_unless_stopping()

    protect_output(backlog=_LOG_BACKLOG_BYTES, on_broken=stop_unread)
    log_to_stdout(app.settings.worker.log_format, level)
    for plugin in app.plugins.installed():
        if plugin.error:
            logging.getLogger("queuety").warning(
                'The plugin "%s" is broken, and left out: %s', plugin.name, one_line(plugin.error)
            )
    worker = Worker(app, burst=burst)
    if reload:
        _reload_on_change(app, worker)
    worker.run()
    if unread.is_set():
        raise QueuetyError("The worker stopped, because nothing reads its output any more.")


@click.command()
@click.option("--max-age", type=SECONDS, default="10", help="The silence allowed. Default: 10.")
@click.option("--ready", is_flag=True, help="Fail too unless a runner can take a job.")
@json_option
@pass_app
def health(app: Queuety, max_age: float, ready: bool, as_json: bool) -> None:
    """Exit 0 if this host's supervisors are working. Needs no database."""
    from queuety_worker.pulse import Pulse, failures_pulse, idle_pulse, is_any_ready

    pulse = Pulse(app.driver.location)
    ages, stuck = pulse.ages(), pulse.stuck_threads()
    failing = failures_pulse(app.driver.location).stuck_threads()
    idle = idle_pulse(app.driver.location).stuck_threads()
    silent = [pid for pid, age in ages.items() if age > max_age]
    is_unready = ready and not is_any_ready(app.driver.location, ages)
    if as_json:
        healthy = bool(ages) and not (silent or stuck or idle or is_unready)
        details: dict[str, object] = {"ready": not is_unready} if ready else {}
        details |= {"stuck_threads": stuck} if stuck else {}
        details |= {"idle_beside": idle} if idle else {}
        details |= {"failing_services": failing} if failing else {}
        print_json({"healthy": healthy, "seconds_since_pulse": ages, **details})
    if not ages:
        raise QueuetyError(f"No worker for {app.driver.location} is running on this host.")
    if silent:
        raise QueuetyError(f"Supervisor {silent[0]} has not turned for {ages[silent[0]]:.0f} s.")
    for pid, names in stuck.items():
        raise QueuetyError(f"Supervisor {pid} has a stuck thread: {', '.join(names)}.")
    for pid, names in idle.items():
        raise QueuetyError(
            f"Supervisor {pid} has idle threads, although jobs wait in: {', '.join(names)}. "
            "Its log says why."
        )
    if is_unready:
        raise QueuetyError(
            "No runner can take a job: the worker is importing the jobs, is stopping, or cannot "
            "use its database. Its log says which."
        )
    if not as_json:
        click.echo(f"Healthy: {len(ages)} supervisor{'s' * (len(ages) > 1)} turning.")
        for pid, names in failing.items():
            click.echo(f"Warning: supervisor {pid} keeps restarting: {', '.join(names)}.")


def _reload_on_change(app: Queuety, worker: "Worker") -> None:
    import watchfiles

    def watch() -> None:
        folder, only_code = app.settings.folder, watchfiles.PythonFilter()
        for changes in watchfiles.watch(folder, watch_filter=only_code, stop_event=stopped):
            # Python trusts its bytecode if the source keeps its size and its mtime's second.
            for _, file in changes:
                with contextlib.suppress(OSError):
                    Path(importlib.util.cache_from_source(file)).unlink()
            logging.getLogger("queuety").info("The code changed, so the runners are replaced.")
            worker.reload()

    def stop() -> None:
        stopped.set()
        thread.join()

    logging.getLogger("watchfiles").setLevel(logging.WARNING)
    stopped, thread = threading.Event(), threading.Thread(target=watch, daemon=True)
    thread.start()
    click.get_current_context().call_on_close(stop)
