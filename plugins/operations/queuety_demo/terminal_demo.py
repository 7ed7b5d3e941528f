"""The plain demo: push a few jobs, run them, and show what became of them."""

import mailbox
import shlex
from pathlib import Path
from threading import Event

from queuety_core import Queuety, QueuetyError, State
from queuety_demo.jobs import BuildReport, ChargeCard, ImportPrices, SendEmail
from queuety_demo.sandbox import run_worker_during
from queuety_demo.screen import Screen, label

_REPORT_DELAY = 3
_EMAILS = {
    "buyer@example.com": "Your order has shipped",
    "seller@example.com": "You have made a sale",
    "newcomer@example.com": "Welcome to the shop",
}


def run_terminal_demo(folder: Path, keep: bool) -> None:
    screen = Screen()
    with Queuety(config=folder / "queuety.toml", plugins=[screen]) as app:
        screen.heading("1. Push jobs to a temporary SQLite file")
        expected = _push_jobs(app, screen)
        screen.heading("2. Run them in a worker")
        run_worker_during(app, lambda stopped: _wait_for_all(app, stopped))
        screen.heading("3. See what became of them")
        screen.counts(app)
        _check_endings(app, expected)
        _show_effects(app, screen)
    screen.heading("Next")
    if keep:
        screen.line((f"cd {shlex.quote(str(folder))}", "cyan"))
        screen.commands(
            {"queuety jobs": "list these jobs", "queuety show 5": "read the failed one's history"}
        )
    else:
        screen.commands(
            {
                "queuety demo --web": "watch live traffic in the dashboard",
                "queuety demo --keep": "keep the database and the mail, to look around",
                "queuety init": "start a project of your own in this folder",
            }
        )


def _push_jobs(app: Queuety, screen: Screen) -> dict[int, State]:
    """Push the jobs, and return how each should end."""

    def shown(job: int, purpose: str) -> int:
        screen.line(("+ ", "cyan"), *label(job, app.get(job).name), purpose)
        return job

    jobs = [shown(SendEmail(to=to, subject=s).dispatch(), f"to {to}") for to, s in _EMAILS.items()]
    jobs.append(shown(ChargeCard(order=1042).dispatch(), "fails once, then succeeds"))
    broken = shown(ImportPrices(prices=["950", "n/a"]).dispatch(), "fails on both of its attempts")
    jobs.append(shown(BuildReport().dispatch(delay=_REPORT_DELAY), f"delayed by {_REPORT_DELAY} s"))
    return dict.fromkeys(jobs, State.DONE) | {broken: State.FAILED}


def _wait_for_all(app: Queuety, stopped: Event) -> None:
    while not stopped.wait(0.1):
        stats = app.stats()
        if not (stats.pending or stats.processing):
            return


def _check_endings(app: Queuety, expected: dict[int, State]) -> None:
    for job in map(app.get, expected):
        if not job.state.ended:
            raise QueuetyError("The demo was stopped before its jobs had ended.")
        if job.state is not expected[job.id]:
            raise QueuetyError(f"Job {job.id} of the demo ended as {job.state}. {job.error or ''}")


def _show_effects(app: Queuety, screen: Screen) -> None:
    messages = mailbox.Maildir(app.settings.folder / "Maildir")
    screen.heading(f"The Maildir has {len(messages)} messages")
    for to, subject in sorted((message["To"], message["Subject"]) for message in messages):
        screen.line((f"{to:<22}", "dim"), subject)
    screen.heading("A failed job is kept, with its tracebacks, until you retry or delete it")
    for job in app.jobs(state=State.FAILED):
        screen.line(*label(job.id, job.name), (job.error or "", "red"))
