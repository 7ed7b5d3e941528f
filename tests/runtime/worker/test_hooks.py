"""A third-party plugin sees the life of a worker."""

import textwrap

from support.workers import noted

JOBS = """
    @job(max_attempts=1)
    def act(how: str):
        note("job")
        if how == "raise":
            raise KeyError("live")
        if how == "crash":
            os._exit(9)
"""

PLUGIN = """
    from jobs import note
    from queuety_core import Chore, current, hookimpl

    @hookimpl
    def queuety_worker_started(app):
        note("worker started", processing=app.stats().processing)

    @hookimpl
    def queuety_worker_stopped(app):
        note("worker stopped", processing=app.stats().processing)

    @hookimpl
    def queuety_runner_started():
        note("runner started")

    @hookimpl
    def queuety_runner_stopped():
        note("runner stopped")

    @hookimpl
    def queuety_attempt_failed(error, exception):
        note("attempt failed", job=current().id, error=str(error), live=repr(exception))
        raise SystemExit("a faulty hook")

    @hookimpl
    def queuety_run_observer():
        def observe(runs):
            for run in runs:
                note("observed", job=run.id, outcome=run.outcome, state=run.state)
            raise SystemExit("a faulty observer")

        return observe

    @hookimpl
    def queuety_chores():
        def chore():
            note("chore")
            raise SystemExit("a faulty chore")

        return [Chore("faulty", 0.2, chore)]
"""


def install_plugin(folder):
    (folder / "watcher.py").write_text(textwrap.dedent(PLUGIN))
    info = folder / "watcher-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: watcher\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[queuety]\nwatcher = watcher\n")


def test_each_hook_is_called_in_its_process_and_one_that_raises_harms_no_job(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    install_plugin(project.folder)
    jobs = project.push_many("act", [{"how": how} for how in ("return", "raise", "crash")])
    worker = project.work(env={"PYTHONPATH": str(project.folder)})
    noted(project, "observed", 3)
    noted(project, "chore", 2)
    assert worker.stop() == 0

    events = project.events()
    ours = [e for e in events if e["pid"] == worker.pid]
    assert [(e["event"], e["processing"]) for e in (ours[0], ours[-1])] == [
        ("worker started", 0),
        ("worker stopped", 0),
    ]
    assert {e["event"] for e in ours[1:-1]} == {"chore", "observed"}
    crashed, replacement = [
        [e["event"] for e in events if e["pid"] == start["pid"]]
        for start in project.events("runner started")
    ]
    assert crashed == ["runner started", "job", "job", "attempt failed", "job"]
    assert replacement == ["runner started", "attempt failed", "runner stopped"]
    assert [(e["job"], e["error"], e["live"]) for e in project.events("attempt failed")] == [
        (jobs[1], "KeyError: 'live'", "KeyError('live')"),
        (jobs[2], "RunnerCrashed: Its process exited with code 9.", "None"),
    ]
    assert [(e["job"], e["outcome"], e["state"]) for e in project.events("observed")] == [
        (jobs[0], "done", "done"),
        (jobs[1], "error", "failed"),
        (jobs[2], "error", "failed"),
    ]
    assert all(f"a faulty {what}" in worker.output for what in ("hook", "observer", "chore"))
