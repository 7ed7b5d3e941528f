"""Bad input gets one clear line and no traceback, and nothing is stored or lost."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest


def test_a_bad_push_stores_nothing(shell):
    for arguments, message in [
        (["send"], 'Did you mean "shop.send"?'),
        (["zzz\x1b[2J"], 'listed in the "imports" setting'),
        (["shop.send", "{to: a}"], "not valid JSON"),
        (["shop.send", ""], "not valid JSON"),
        (["shop.send", "[]"], "must be a JSON object"),
        (["shop.send"], 'Field "to" is missing'),
        (["shop.send", '{"too": "a"}'], 'no field "too". Did you mean "to"?'),
        (["shop.send", '{"to": "a", "on": "soon"}'], 'Field "on"'),
        (["shop.send", '{"to": "\\ud800"}'], '"to"'),
        (["shop.send", json.dumps({"to": "x" * 2**20})], "max_payload_bytes is 1,048,576"),
        (["shop.send", "[" * 100_000], "nested too deeply"),
        (["x", "--unchecked", f'{{"a": {"[" * 101}{"]" * 101}}}'], "deeper than 100"),
        (["x", "--unchecked", '{"a": NaN}'], '"a" would not come back'),
        (["x" * 256, "--unchecked"], "the limit is 255"),
        (["shop.crash", "--queue", "a\nb"], "control characters"),
        (["shop.crash", "--delay", "9" * 400], "at most 1,000 years"),
        (["shop.crash", "--priority", str(2**31)], "priority must be"),
    ]:
        assert message in shell.error(["push", *arguments], 2)
    assert "not valid JSON" in shell.error("push shop.send -", 2, input=b'{"to": "\xff"}')
    assert shell.app.jobs() == []


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("--config missing.toml", 2, "missing.toml: cannot read the config file"),
        ("--config ~no-such-user/q.toml", 2, "cannot read the config file"),
        ("--config .", 2, "cannot read the config file"),
        ("--url jobs.db", 2, "has no scheme"),
        ("--url u:hunter2@host/db", 2, "has no scheme"),
        ("--url sqlit:///jobs.db", 2, 'Did you mean "sqlite"?'),
        ("--url oracle://u:hunter2@host/db", 2, 'No plugin offers the database "oracle"'),
        ("--url sqlite://jobs.db", 2, "sqlite:///relative/path.db"),
        ("--url sqlite:///~no-such-user/jobs.db", 2, "path cannot be used"),
        ("--url sqlite:///no/folder.db", 1, "its folder does not exist"),
        ("--url sqlite:///shop.py", 1, "shop.py is not a SQLite database"),
    ],
)
def test_a_bad_file_or_url_is_named_and_left_alone(shell, tmp_path, line, status, message):
    def files():
        return {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}

    before = files()
    for command in ("check", "push shop.crash"):
        error = shell.error(f"{line} {command}", status)
        assert message in error
        assert "hunter2" not in error
    assert files() == before


def test_a_misspelt_key_stops_every_command_but_help(shell):
    shell.configure("[worker]\nproceses = 2")
    for command in ("check", "work", "stats", "push shop.crash", "migrate", "health"):
        assert shell.error(command, 2).endswith(
            'queuety.toml: [worker] has no setting "proceses". Did you mean "processes"?'
        )
    Path("queuety.toml").write_text("not toml")
    assert "demo" in shell("--help")
    assert not Path("jobs.db").exists()


def test_check_names_a_bad_middleware_entry(shell):
    shell.configure('[[middleware]]\nuse = "timout"')
    assert 'Did you mean "timeout"?' in shell.error("check", 2)
    shell.configure('[[middleware]]\nuse = "timeout"\nsecs = 1')
    assert '"secs"' in shell.error("check", 2)
    shell.configure('[[middleware]]\nuse = "timeout"\nseconds = "1"')
    assert "seconds must be" in shell.error("check", 2)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nimport not_there", "No module named 'not_there'"),
        ("\n1 / 0", "shop.py, line 2"),
        ("import socket, queuety_core\n@queuety_core.job\ndef f(s: socket.socket): ...", '"s"'),
    ],
)
def test_check_names_a_broken_module_of_jobs_but_reports_still_work(shell, source, message):
    Path("shop.py").write_text(source)
    assert message in shell.error("check", 2)
    assert shell.json("stats")["pending"] == 0


def test_a_newer_schema_is_refused_and_kept(shell):
    shell("push shop.crash")
    with contextlib.closing(sqlite3.connect("jobs.db", isolation_level=None)) as database:
        database.execute("UPDATE queuety_schema SET version = 999")
        for command in ("stats", "push shop.crash", "delete 1", "migrate", "check"):
            assert "999" in shell.error(command, 1)
        assert database.execute("SELECT count(*) FROM queuety_jobs").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stat", 'Did you mean "stats"?'),
        ("stats --url memory://", "--url goes before the command"),
        ("show one", "not a valid integer"),
        ("jobs --state broken", "is not one of"),
        ("jobs --since yesterday", "or a time such as"),
        ("push shop.crash --delay soon", "must be a duration"),
        ("push shop.crash --delay 20300131", "could be seconds or a date"),
        ("push shop.crash --expires 20300131", "could be seconds or a date"),
        ("work --threads 0", "--threads"),
        ("work --threads 5000", "threads: Input should be less than or equal to 4096"),
        ("migrate --since 1", "--since needs --sql"),
    ],
)
def test_bad_usage_exits_2(shell, line, message):
    assert message in shell.run(line, 2).stderr


@pytest.mark.parametrize(
    "line",
    [
        *("URL", "check URL", "--config URL stats", "copy URL URL", "show URL", "jobs --limit URL"),
        *("stats URL", "groups URL", "pause URL", "resume URL", "work --burst URL"),
    ],
)
@pytest.mark.parametrize("url", ["redis://:hunter2@host/2", "mysql://host/db?password=hunter2"])
def test_a_misplaced_url_is_not_quoted_back(shell, line, url):
    shown = shell.run(line.replace("URL", url), 2).output
    assert "hunter2" not in shown
    assert "queuety --url URL" in shown
