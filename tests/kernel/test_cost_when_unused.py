"""A job that uses none of these plugins pays for none of them."""

import json
import subprocess
import sys

import pytest
import sqlalchemy as sa

from queuety_core import Queuety, job

PLUGINS = ["unique", "durable", "events", "expiry", "flows", "logs", "schedule"]
PLUGINS += ["rabbitmq", "sqs"]

# What declares hooks, settings, commands, streams and undos, or tells whether a job is concerned.
DECLARATIONS = {
    *("hooks", "hookspecs", "settings", "command", "commands", "stream"),
    *("options", "deadlines", "undo", "meta_keys", "entry", "schedule"),
}

PUSH = "from queuety_core import Queuety; Queuety('memory://').push('any')"
HELP = "import runpy; sys.argv[1:] = ['--help']; runpy.run_module('queuety_core', None, '__main__')"


@pytest.mark.parametrize("program", [PUSH, HELP], ids=["push", "help"])
def test_only_their_declarations_are_imported(tmp_path, program):
    report = "import atexit, json, sys; atexit.register(lambda: print(json.dumps([*sys.modules])))"
    command = [sys.executable, "-c", f"{report}\n{program}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    modules = set(json.loads(done.stdout.splitlines()[-1]))
    packages = {f"queuety_{name}" for name in PLUGINS}
    ours = {name for name in modules - packages if name.partition(".")[0] in packages}
    assert packages <= modules
    assert {name for name in ours if name.partition(".")[2] not in DECLARATIONS} == set()
    assert not modules & {"boto3", "pika", "cronsim", "starlette", "queuety_masking.masker"}


@pytest.mark.parametrize(
    ("program", "unused"),
    [
        ("import queuety; queuety.Queuety('sqlite:///q.db').push('any')", {"click", "rich"}),
        (HELP.replace("--help", "stats"), {"rich.console"}),
    ],
    ids=["push", "stats"],
)
def test_opening_sqlite_imports_no_library_that_it_does_not_use(tmp_path, program, unused):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    command = [sys.executable, "-c", f"{report}\n{program}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    modules = set(done.stdout.splitlines()[-1].split())
    assert "sqlalchemy.dialects.sqlite" in modules
    assert not modules & {"sqlalchemy.dialects.postgresql", *unused}


def test_a_commands_quick_exit_still_writes_the_file_that_a_plugin_left_open(tmp_path):
    (tmp_path / "queuety.toml").write_text('load_plugins = ["notes"]')
    (tmp_path / "notes.py").write_text("log = open('log', 'w'); log.write('kept')\ndef f(): ...")
    command = [sys.executable, "-m", "queuety_core", "plugins"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)

    assert (tmp_path / "log").read_text() == "kept"


@job
def plain():
    pass


def test_a_push_and_a_run_make_no_further_query(tmp_path):
    statements = []

    def trace(connection, record):
        connection.set_trace_callback(statements.append)

    def count(name, disabled):
        url = f"sqlite:///{tmp_path}/{name}.db"
        with Queuety(url, settings={"disable_plugins": disabled}) as app:
            for _ in range(2):  # The first round also makes the schema.
                statements.clear()
                app.push(plain.job())
                assert app.process_next().state == "done"
            return len(statements)

    sa.event.listen(sa.pool.Pool, "connect", trace)
    try:
        assert count("with", []) == count("without", PLUGINS) > 0
    finally:
        sa.event.remove(sa.pool.Pool, "connect", trace)
