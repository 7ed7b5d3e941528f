import re

import pytest

from queuety_core import StoredValue

TERMINAL = {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "COLUMNS": "80", "TERM": "xterm"}


def test_push_prints_the_id_and_takes_options(shell):
    assert shell("""push shop.send '{"to": "a", "on": "2030-01-02"}'""") == "1\n"
    assert shell.json("push shop.crash --queue q --delay 2h --priority -3 --unique k") == {"id": 2}
    assert shell("push shop.crash --unique k --delay 3h") == "2\n"
    piped = shell("push shop.send -", input='\ufeff{"to": "ä"}\r\n'.encode())
    foreign = shell("""push other.Job '{"n": 1180591620717411303424}' --unchecked""")
    first, second = shell.app.get(1), shell.app.get(2)
    assert (first.queue, first.payload) == ("mail", {"to": "a", "on": "2030-01-02"})
    assert (second.queue, second.priority) == ("q", -3)
    assert round((second.available_at - second.created_at).total_seconds()) == 7200
    assert shell.app.get(int(piped)).payload["to"] == "ä"
    assert shell.json(f"show {foreign}")["payload"] == {"n": 2**70}
    assert "ends with this command" in shell.run("--url memory:// push shop.crash").stderr


def test_stats_counts_by_queue_and_points_out_one_with_no_worker(shell):
    assert shell.rows("stats")[1:] == ["(all) 0 0 0 0 0"]
    shell.crashed()
    shell.app.push("shop.send", {"to": "a"}, delay=500)
    assert shell.rows("stats") == [
        "Queue Pending Ready Processing Done Failed Workers Oldest wait",
        "default 0 0 0 0 1 0",
        "mail 1 0 0 0 0 0",
        "(all) 1 0 0 0 1",
        'The queue "mail" has jobs, but no worker.',
    ]
    assert max(map(len, shell("stats").splitlines())) <= 80
    assert shell.rows("stats default")[1:] == ["default 0 0 0 0 1 0"]
    assert 'Did you mean "mail"?' in shell("stats mial")
    report = shell.json("stats")
    assert (report["pending"], report["failed"], report["cancelled"]) == (1, 1, 0)
    assert [(q["name"], q["workers"]) for q in report["queues"]] == [("default", 0), ("mail", 0)]
    assert shell.json("stats mail")["failed"] == 0
    assert 'No worker serves its queue "mail"' in shell("why 2")
    assert shell.json("why 2") == {"id": 2, "why": shell("why 2").strip()}
    shell("cancel 2")
    assert "Cancelled" in shell("stats")


def test_pending_splits_jobs_by_what_they_wait_for_and_each_kind_is_a_filter(shell):
    assert shell("pending") == "No job is pending.\n"
    shell.app.push("shop.crash")
    later = [shell.app.push("shop.send", {"to": to}, delay=500) for to in "ab"]
    assert shell.rows("pending") == [
        "Queue Kind Jobs Meaning",
        "default ready 1 Due, and waiting for a worker",
        "mail scheduled 2 Waiting for a time",
    ]
    assert {kind: n for kind, n in shell.json("pending mail").items() if n} == {"scheduled": 2}
    assert 'Did you mean "mail"?' in shell("pending mial")
    assert [job["id"] for job in shell.json("jobs --pending scheduled")] == later[::-1]
    assert 'Did you mean "scheduled"?' in shell.error("cancel --pending schedule", 2)
    assert shell("cancel --pending scheduled") == "2 jobs cancelled.\n"
    assert shell.app.stats().pending == 1


def test_jobs_lists_one_line_each_by_filter_and_page(shell):
    shell.crashed("disk full"), shell.crashed("timed out", queue="slow")
    shell.app.push("shop.send", {"to": "a"}, delay=3.5 * 3600)
    assert [re.sub(r" \d+s", "", row) for row in shell.rows("jobs")] == [
        "Id Name Queue State Attempts Age Detail",
        "3 shop.send mail pending 0 Due in 3h 30m.",
        "2 shop.crash slow failed 1 ValueError: timed out",
        "1 shop.crash default failed 1 ValueError: disk full",
    ]
    for arguments, expected in {
        "1 3": [3, 1],
        "--state failed": [2, 1],
        "--state FAILED --queue slow": [2],
        "--name shop.send": [3],
        "--error disk": [1],
        "--since 1h --limit 1 --before 3": [2],
        "--since '2000-01-02 03:04:05 UTC'": [3, 2, 1],
        "--since 2100-01-01T00:00+02:00": [],
        "99999999999999999999999": [],
    }.items():
        assert [job["id"] for job in shell.json(f"jobs {arguments}")] == expected, arguments
    assert "--before 2" in shell.run("jobs --limit 2").stderr
    assert shell.run("jobs --limit 3").stderr == ""
    assert shell("jobs --state done") == "No job matches.\n"


def test_show_gives_the_record_and_each_attempt(shell):
    job = shell.crashed("first\nsecond", meta={"user": 7})
    shell(f"retry {job}")
    shell.app.process_next()
    rows = shell.rows(f"show {job}")
    assert {"state failed", 'meta {"user": 7}', "raise ValueError(text)"} <= set(rows)
    titles = [row.partition(" after ")[0] for row in rows if row.startswith("Run ")]
    assert titles == ["Run 1, attempt 1: error", "Run 2, attempt 1: error"]
    record = shell.json(f"show {job}")
    assert (record["state"], record["payload"]) == ("failed", {"text": "first\nsecond"})
    assert record["finished_at"] == shell.app.get(job).finished_at.isoformat()
    assert [attempt["error_class"] for attempt in record["history"]] == ["ValueError"] * 2
    assert shell.error("show 99", 1) == shell.error("why 99", 1) == "Error: There is no job 99."


def test_show_masks_secrets_for_people_and_gives_scripts_the_stored_values(shell):
    job = shell.app.push("log_in", {"password": "swordfish"}, meta={"note": "use swordfish"})
    assert {'payload {"password": "••••••"}', 'meta {"note": "use ••••••"}'} <= set(
        shell.rows(f"show {job}")
    )
    assert shell.json(f"show {job}")["payload"] == {"password": "swordfish"}


def test_show_says_why_a_result_was_not_stored(shell):
    job = shell.app.push("shop.send", {"to": "a"})
    shell.app.driver.update(["result", "result_marks"], [(job, *StoredValue.unstored("Too long."))])
    assert "Too long." in shell(f"show {job}")


@pytest.mark.parametrize("env", [{}, TERMINAL | {"COLUMNS": "500"}], ids=["pipe", "terminal"])
def test_a_jobs_text_stays_text(shell, env):
    text = "[bold]x[/oops] :smile: \x1b[2J\x9b\x07\u202e\rRun 9: done"
    job = shell.crashed(text, queue="[red]q[/]", meta={"note": text})
    for line in ("jobs", f"show {job}", f"why {job}", "stats", "jobs --json"):
        # The header's bold is the only escape of our own.
        output = re.sub(r"\A\x1b\[1m(.*)\x1b\[0m", r"\1", shell(line, env=env, color=True))
        assert all(row.isprintable() for row in output.split("\n")), line
        assert ("[red]q[/]" if line == "stats" else "[bold]x[/oops] :smile: \\") in output
        assert "\nRun 9" not in output


def test_a_long_line_is_cut_only_on_a_terminal(shell):
    shell.crashed("長" * 60)
    assert "長" * 60 in shell("jobs")
    row = shell("jobs", env=TERMINAL).splitlines()[1]
    assert row.endswith("…")
    assert len(row) + row.count("長") <= 80


def test_check_reports_what_a_worker_would_use(shell, tmp_path):
    shell.configure('[[middleware]]\nuse = "timeout"\nseconds = 5')
    assert shell.json("check") == {
        "config": str(tmp_path / "queuety.toml"),
        "database": f"sqlite:///{tmp_path}/jobs.db",
        "jobs": ["shop.crash", "shop.send"],
        "queues": ["default", "mail"],
        "middleware": ["timeout"],
        "broken_plugins": [],
        "warnings": [],
    }
    assert "jobs shop.crash, shop.send" in shell.rows("check")


def test_with_migrate_off_only_the_command_creates_the_schema(shell):
    shell.configure("migrate = false")
    assert "migrate" in shell.error("stats", 1)
    assert "CREATE TABLE queuety_jobs" in shell("migrate --sql")
    assert "migrate" in shell.error("push shop.crash", 1)
    version = shell.json("migrate")["version"]
    assert f"has schema version {version}." in shell("migrate")
    assert "CREATE TABLE" not in str(shell.json(f"migrate --sql --since {version}")["statements"])
    assert shell("push shop.crash") == "1\n"


def test_flags_beat_variables_which_beat_the_file(shell, tmp_path):
    def database(line, **env):
        return re.search(r"\w+\.db", shell(line, env=env))[0]

    (tmp_path / "other.toml").write_text('url = "sqlite:///other.db"')
    assert database("migrate") == "jobs.db"
    assert database("migrate", QUEUETY_CONFIG="other.toml") == "other.db"
    assert database("--config queuety.toml migrate", QUEUETY_CONFIG="other.toml") == "jobs.db"
    assert database("migrate", QUEUETY_URL="sqlite:///env.db") == "env.db"
    assert database("--url sqlite:///flag.db migrate", QUEUETY_URL="sqlite:///env.db") == "flag.db"
