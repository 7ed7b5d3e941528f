"""Making, checking and upgrading the schema."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from queuety_core import Queuety, SchemaError
from queuety_core.cli.main import cli
from queuety_sql import SCHEMA_VERSION
from support.databases import engine_for, layout, run_script, sql


def queuety(url, *arguments, **env):
    return CliRunner().invoke(cli, ["--url", url, *arguments], env=env, catch_exceptions=False)


def test_a_new_sqlite_table_keeps_its_long_columns_last(sqlite_url):
    assert queuety(sqlite_url, "migrate").exit_code == 0
    assert list(layout(sqlite_url)["queuety_jobs"][0])[-2:] == ["payload", "result"]


def test_the_printed_statements_build_a_working_schema(sql_url, second_url):
    script = queuety(sql_url, "migrate", "--sql").stdout
    assert layout(sql_url) == {}
    run_script(sql_url, script)
    queuety(second_url, "migrate")
    assert layout(sql_url) == layout(second_url)
    with Queuety(sql_url, settings={"migrate": False}) as app:
        app.cancel(app.push("job", unique="key"))
        assert app.stats().cancelled == 1
    assert queuety(sql_url, "migrate", "--sql", "--since", str(SCHEMA_VERSION)).stdout.strip() == ""


def test_the_printed_statements_create_the_configured_schema(postgres_url):
    run_script(
        postgres_url,
        queuety(postgres_url, "migrate", "--sql", QUEUETY_POSTGRES__SCHEMA="Jobs").stdout,
    )
    with Queuety(postgres_url, settings={"migrate": False, "postgres": {"schema": "Jobs"}}) as app:
        assert app.get(app.push("job")).state == "pending"
    assert layout(postgres_url) == {}


def test_printing_the_statements_reaches_no_database(tmp_path):
    for url in (f"sqlite:///{tmp_path}/jobs.db", f"postgresql:///jobs?host={tmp_path}"):
        assert "CREATE TABLE queuety_jobs" in queuety(url, "migrate", "--sql").stdout
    assert list(tmp_path.iterdir()) == []


def test_with_migrate_off_only_the_command_makes_the_schema(sql_url):
    with Queuety(sql_url, settings={"migrate": False}) as app:
        with pytest.raises(SchemaError, match="queuety migrate"):
            app.push("job")
        with engine_for(sql_url).begin() as connection, pytest.raises(SchemaError):
            app.push("job", connection=connection)
        assert layout(sql_url) == {}
        assert queuety(sql_url, "migrate", QUEUETY_MIGRATE="false").exit_code == 0
        assert app.get(app.push("job")).state == "pending"


def test_with_migrate_off_a_worker_does_not_start_on_an_empty_database(sqlite_project):
    sqlite_project.configure(top="migrate = false")
    done = sqlite_project.run("work", "--burst")
    assert (done.returncode, "queuety migrate" in done.stderr) == (1, True), done.stderr
    assert layout(sqlite_project.url) == {}


def test_a_newer_schema_is_refused_and_left_alone(sql_url):
    queuety(sql_url, "migrate")
    sql(sql_url, "UPDATE queuety_schema SET version = version + 1")
    with Queuety(sql_url) as app, engine_for(sql_url).begin() as connection:
        for call in (app.stats, app.driver.migrate, lambda: app.push("job", connection=connection)):
            with pytest.raises(SchemaError, match=f"version {SCHEMA_VERSION + 1}.*Upgrade Queuety"):
                call()
    assert sql(sql_url, "SELECT version FROM queuety_schema") == [(SCHEMA_VERSION + 1,)]
    assert sql(sql_url, "SELECT count(*) FROM queuety_jobs") == [(0,)]


def test_a_migration_that_fails_leaves_nothing_half_made(sql_url):
    sql(sql_url, "CREATE TABLE queuety_cells (theirs integer)")
    result = queuety(sql_url, "migrate")
    assert (result.exit_code, "queuety_cells" in result.stderr) == (1, True)
    assert list(layout(sql_url)) == ["queuety_cells"]


TOGETHER = """
import json, multiprocessing, sys
from queuety_core import Queuety

def start(number):
    app = Queuety(sys.argv[1])
    barrier.wait()
    if number % 2:
        app.driver.migrate()  # As a worker does.
    return app.push("job")

Queuety(sys.argv[1]).driver  # Imports the libraries once, and connects to nothing.
forking = multiprocessing.get_context("fork")
barrier = forking.Barrier(16)
with forking.Pool(16) as pool:
    print(json.dumps(pool.map(start, range(16), chunksize=1)))
"""


def test_sixteen_processes_can_open_an_empty_database_together(sql_url):
    done = subprocess.run([sys.executable, "-c", TOGETHER, sql_url], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert sorted(json.loads(done.stdout)) == list(range(1, 17))
    assert sql(sql_url, "SELECT version FROM queuety_schema") == [(SCHEMA_VERSION,)]


FORKED = """
import multiprocessing, sys
from queuety_core import Queuety

def push(number):
    return [app.get(app.push("job", {"by": number})).payload["by"] for _ in range(20)]

app = Queuety(sys.argv[1])
app.push("job")
with multiprocessing.get_context("fork").Pool(2) as pool:
    children = pool.map_async(push, [1, 2], chunksize=1)
    assert [push(0), *children.get()] == [[n] * 20 for n in range(3)]
print(app.stats().pending)
"""


def test_an_app_that_was_in_use_works_on_both_sides_of_a_fork(sql_url):
    done = subprocess.run([sys.executable, "-c", FORKED, sql_url], capture_output=True, text=True)
    assert done.stdout == "61\n", done.stderr
    assert sql(sql_url, "SELECT count(*) FROM queuety_jobs") == [(61,)]


OUTLIVED = """
import multiprocessing, sys, threading
from queuety_core import Queuety

def child():
    app.push("job")
    in_step.wait()
    in_step.wait()
    app.push("job")

def use_slowly():
    with getattr(app.driver, sys.argv[2])():
        using.set()
        forked.wait(0.2)

forking = multiprocessing.get_context("fork")
app, in_step = Queuety(sys.argv[1]), forking.Barrier(2, timeout=30)
using, forked = threading.Event(), threading.Event()
app.get(app.push("job"))
(thread := threading.Thread(target=use_slowly)).start()
using.wait()
(process := forking.Process(target=child)).start()
forked.set()
thread.join()
in_step.wait()
app.close()
in_step.wait()
process.join()
"""


@pytest.mark.parametrize("meanwhile", ["reading", "writing"])
def test_a_forked_childs_pushes_outlast_its_parents_connections(sqlite_url, meanwhile):
    subprocess.run([sys.executable, "-c", OUTLIVED, sqlite_url, meanwhile], check=True)
    assert sql(sqlite_url, "SELECT count(*) FROM queuety_jobs") == [(3,)]
