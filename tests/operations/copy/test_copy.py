"""`queuety copy`, between real databases."""

import contextlib
import json
import signal
import subprocess
from pathlib import Path

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from queuety_copy.copier import Copier
from queuety_copy.pages import job_pages
from queuety_core import (
    Cell,
    NewJob,
    Query,
    QueueMoved,
    Queuety,
    QueuetyError,
    UnfinishedCopy,
)
from queuety_core.cli.main import cli
from queuety_memory import MemoryDriver
from support.databases import engine_for, sql
from support.project import COMMAND, Project
from support.waiting import until
from support.workers import noted


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def source(tmp_path):
    with Queuety(f"sqlite:///{tmp_path}/source.db") as app:
        app.push("first")
        yield app


def copy(source_url, *arguments):
    return CliRunner().invoke(cli, ["--url", source_url, "copy", *arguments])


def contents(url):
    with Queuety(url) as app:
        rows = app.driver.select(Query(order="id"))
        history = [app.driver.history([row.id]) for row in rows]
        return rows, history, app.driver.scan_cells("", limit=10**6)


def test_a_queue_is_copied_whole_and_a_source_that_is_kept_is_not_changed(source, sql_url):
    driver = source.driver
    driver.insert([NewJob(json.dumps({"n": n}), "job") for n in range(1200)])
    held = source.push("mail", unique="key", group="tenant", delay=3600)
    source.delete(deleted := source.push("newest"))
    source.pause("default")
    driver.write_cells([Cell(f"cell:{n}", "1", 5.0 if n % 2 else None) for n in range(30)])
    source.close()
    before = Path("source.db").read_bytes()

    done = copy(source.settings.url, sql_url, "--json", "--keep-source")

    assert done.exit_code == 0, done.output
    assert Path("source.db").read_bytes() == before
    report = json.loads(done.stdout)
    assert (report["jobs"], report["cells"], report["last_id"]) == (1202, 31, deleted)
    assert "Checking jobs: 1,202 of 1,202" in done.stderr
    assert contents(sql_url) == contents(source.settings.url)
    with Queuety(sql_url) as target:
        assert target.push("next") == deleted + 1
        assert target.push("mail", unique="key") == held
        assert [row.id for row in target.driver.select(Query(group="tenant"))] == [held]


def test_the_source_says_where_it_went_and_takes_nothing_until_that_is_undone(sql_url):
    with Queuety(sql_url) as running, Queuety(sql_url) as new:
        job = running.push("first")
        assert copy(sql_url, "sqlite:///new.db").exit_code == 0
        for app in (running, new):
            for use in (
                lambda app: app.push("late"),
                lambda app: app.process_next(),
                lambda app: app.cancel(job),
                lambda app: app.pause("default"),
            ):
                with pytest.raises(QueueMoved, match=r"moved to sqlite:.*new\.db"):
                    use(app)
            with engine_for(sql_url).connect() as connection, pytest.raises(QueueMoved):
                app.push("late", connection=connection)
        assert "has moved to" in copy(sql_url, "sqlite:///third.db").stderr
        assert "takes and runs jobs again" in copy(sql_url, "--undo").stdout
        assert contents(sql_url) == contents("sqlite:///new.db")
        assert running.push("again") > job


def test_the_mark_holds_no_password(source, postgres_url):
    found = sa.make_url(postgres_url)
    url = found.set(password=found.password or "made-up").render_as_string(hide_password=False)
    assert copy(source.settings.url, url).exit_code == 0
    ((mark,),) = sql(source.settings.url, "SELECT moved_content FROM queuety_cells")
    assert "postgresql://" in mark and sa.make_url(url).password not in mark


def test_a_missing_source_creates_nothing(tmp_path):
    done = copy("sqlite:///typo.db", "sqlite:///new.db")
    assert done.exit_code == 1
    assert "The source is not a queue" in done.stderr and "typo.db" in done.stderr
    assert "Check its URL" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_source_without_tables_gets_none(postgres_url):
    assert "The source is not a queue" in copy(postgres_url, "sqlite:///new.db").stderr
    assert sql(postgres_url, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'queuety%'") == []


@pytest.mark.parametrize("restart", [[], ["--restart"]])
@pytest.mark.parametrize("fill", [lambda app: app.push("theirs"), lambda app: app.pause("a")])
def test_a_target_that_is_not_empty_is_refused_and_kept(source, sqlite_url, fill, restart):
    with Queuety(sqlite_url) as target:
        fill(target)
    before = contents(sqlite_url)
    done = copy(source.settings.url, sqlite_url, *restart)
    assert done.exit_code == 1 and "is not empty" in done.stderr
    assert contents(sqlite_url) == before


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("sqlite:///source.db", "both the source and the target"),
        ("memory://", "in memory"),
        ("user:secret@host/db", "no scheme"),
        ("user:secret@host/a://b", "no scheme"),
        ("nosuch://user:secret@host/db", "nosuch"),
    ],
)
def test_a_bad_target_is_refused_without_its_password(source, url, problem):
    done = copy(source.settings.url, url)
    assert done.exit_code == 2
    assert problem in done.stderr and "secret" not in done.output


def test_a_job_that_is_running_outside_a_worker_holds_the_copy_up(source):
    source.driver.claim("default", 1, 7, "inline", 600)
    assert "Job 1 of" in copy(source.settings.url, "sqlite:///new.db").stderr
    assert not Path("new.db").exists()


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda app: app.cancel(1), "job 1 has another status"),
        (lambda app: app.delete(1), "job 1 is not the same"),
        (lambda app: app.push("late"), "job 2 is not the same"),
        (lambda app: app.delete(app.push("late")), "pushed to the source during the copy"),
        (lambda app: app.pause("a"), 'the cell "queuety:paused:a" is not the same'),
    ],
)
def test_a_source_that_changes_meanwhile_fails_the_check(source, sqlite_url, change, problem):
    def stage(title, total):
        if title == "Checking jobs":
            change(source)
        return lambda count: None

    with (
        contextlib.closing(Copier(source, sqlite_url)) as copier,
        pytest.raises(QueuetyError, match=problem),
    ):
        copier.copy(stage)
    with pytest.raises(UnfinishedCopy):
        contents(sqlite_url)
    assert copy(source.settings.url, sqlite_url, "--restart", "--keep-source").exit_code == 0
    assert contents(sqlite_url) == contents(source.settings.url)


def test_large_jobs_go_in_small_pages():
    driver = MemoryDriver()
    driver.insert([NewJob("x" * 2**20, "job")] * 50)
    sizes = [len(page.rows) for page in job_pages(driver)]
    assert sum(sizes) == 50 and max(sizes[1:]) <= 4


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_copy_is_unusable_until_it_is_started_again(source, sql_url, how):
    source.driver.insert([NewJob("{}", "job")] * 20_000)
    command = [*COMMAND, "--url", source.settings.url, "copy", sql_url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "Copying jobs" in process.stderr.readline()
        process.send_signal(how)
        assert process.wait() != 0
        assert how == signal.SIGKILL or "--restart" in process.stderr.read()

    for arguments in (["stats"], ["migrate"], ["push", "--unchecked", "a"], ["work", "--burst"]):
        done = subprocess.run([*COMMAND, "--url", sql_url, *arguments], capture_output=True)
        assert done.returncode == 1 and b"--restart" in done.stderr
    assert "--restart" in copy(source.settings.url, sql_url).stderr
    source.delete(1)
    assert copy(source.settings.url, sql_url, "--restart").exit_code == 0
    with Queuety(sql_url) as target:
        assert target.stats().pending == 20_000


JOBS = """
    from queuety_durable import step, wait_for
    from queuety_events import emit

    @job
    def stuck():
        emit("began")
        note("stuck")
        gate("free")

    @job
    def order():
        step("charge", lambda: note("charged"))
        return wait_for("approval")
"""


@pytest.mark.slow
def test_the_work_of_a_killed_worker_goes_on_in_the_copy(tmp_path, postgres_url, sqlite_url):
    from queuety_durable import signal as send_signal
    from queuety_events import events_of

    with contextlib.closing(Project(tmp_path, postgres_url)) as project:
        project.define(JOBS)
        project.configure(lease=2, threads=2)
        stuck, order = project.push("stuck"), project.push("order")
        worker = project.work()
        noted(project, "stuck")
        until(lambda: "approval" in project.app.why(order) and events_of(project.app, stuck))
        assert "live worker" in project.run("copy", sqlite_url).stderr
        expiring = project.push("stuck", queue="unserved", expires=3)
        worker.kill()
        until(lambda: project.run("copy", sqlite_url).returncode == 0)
        assert "has moved to" in project.run("work", "--burst").stderr

    with contextlib.closing(Project(tmp_path, sqlite_url)) as project:
        project.define(JOBS)
        project.open_gate("free")
        project.work()
        send_signal(project.app, order, "approval", "yes")
        assert project.wait(order).result == "yes"
        assert len(project.events("charged")) == 1
        assert project.wait(stuck).state == "done"
        assert [event.value for event in events_of(project.app, stuck)] == ["began", "began"]
        assert project.wait(expiring).state == "cancelled"
