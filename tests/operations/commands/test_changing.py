import pytest


def states(shell):
    return [job.state for job in reversed(shell.app.jobs())]


def test_named_jobs_are_changed_and_each_refusal_is_told(shell):
    failed, pending = shell.crashed(), shell.app.push("shop.crash")
    result = shell.run(f"retry {failed} {failed} {pending} 99", 1)
    assert result.stdout == "1 job retried.\n"
    assert result.stderr.splitlines() == [
        "Error: Job 2 is pending. Only a failed, skipped or cancelled job can be retried.",
        "Error: There is no job 99.",
    ]
    assert shell("cancel 1 2") == "2 jobs cancelled.\n"
    assert "already ended" in shell.error("cancel 1", 1)
    assert "1 job of those named" in shell.run("retry 2 99 --spread 5", 1).stderr
    assert shell.json("delete 1") == {"deleted": 1, "dry_run": False}
    assert states(shell) == ["pending"]


@pytest.mark.parametrize(
    ("line", "report", "after"),
    [
        ("retry --error disk", "1 job would be retried.", ["pending", "failed", "pending"]),
        ("cancel --name shop.crash", "1 job would be cancelled.", ["failed"] * 2 + ["cancelled"]),
        ("delete --state failed --since 1h", "2 jobs would be deleted.", ["pending"]),
        ("delete 1 3 --state pending", "1 job would be deleted.", ["failed", "failed"]),
    ],
)
def test_a_dry_run_counts_what_the_filters_would_change(shell, line, report, after):
    shell.crashed("disk"), shell.crashed("net"), shell.app.push("shop.crash")
    assert shell(f"{line} --dry-run") == f"{report}\n"
    assert states(shell) == ["failed", "failed", "pending"]
    assert shell(line) == f"{report.replace('would be ', '')}\n"
    assert states(shell) == after


def test_nothing_is_changed_without_a_real_filter(shell):
    shell.crashed()
    for command in ("retry", "cancel", "delete"):
        assert "Give job ids, or a filter" in shell.error(command, 2)
    for option in ("--error", "--queue", "--name", "--state", "--since"):
        shell.run(["delete", option, ""], 2)
    assert states(shell) == ["failed"]


def test_spread_spaces_the_retries_evenly(shell):
    for _ in range(4):
        shell.crashed()
    assert shell.json("retry --state failed --spread 4h") == {"retried": 4, "dry_run": False}
    times = [job.available_at for job in reversed(shell.app.jobs())]
    assert [round((time - times[0]).total_seconds() / 3600) for time in times] == [0, 1, 2, 3]


def test_a_progress_bar_goes_to_a_terminal_only(shell):
    shell.app.push("shop.crash")
    assert shell.run("cancel --queue default").stderr == ""
    terminal = {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "xterm"}
    result = shell.run("delete --queue default", env=terminal)
    assert "100%" in result.stderr
    assert result.stdout == "1 job deleted.\n"


def test_pause_and_resume_notice_a_mistyped_queue(shell):
    shell.app.push("shop.send", {"to": "a"})
    assert shell("pause mail") == 'Paused the queue "mail".\n'
    assert "mail (paused)" in shell("stats")
    assert shell("resume mial") == 'The queue "mial" was not paused. Did you mean "mail"?\n'
    assert shell.app.process_next("mail") is None
    assert shell("resume mail") == 'Resumed the queue "mail".\n'
    assert 'has no jobs and no worker. Did you mean "mail"?' in shell("pause mial")
    assert shell.json("resume mial") == {"queue": "mial", "paused": False}
    assert shell.json("pause") == {"queue": "default", "paused": True}
    assert shell.app.process_next("mail").state == "done"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("delete --since 1900000000", "could be seconds or a date"),
        ("delete --since 20300131", "could be seconds or a date"),
        ("delete --since 2030", "could be seconds or a date"),
        ("delete --state done --state failed", "only once"),
        ("--config '' delete --state failed", "must not be empty"),
    ],
)
def test_an_ambiguous_selection_changes_nothing(shell, line, message):
    shell.crashed()
    assert message in shell.run(line, 2).stderr
    assert states(shell) == ["failed"]
    assert shell("delete --since 3600") == "1 job deleted.\n"


def test_a_database_error_is_told_once_for_many_ids(shell):
    assert "not a SQLite database" in shell.error("--url sqlite:///shop.py cancel 1 2 3", 1)


def test_a_push_takes_a_group_and_plugins_options_and_show_shows_them(shell):
    flags = "--group acme --unique k --debounce 5 --debounce-max 2m --expires '2090-01-31 14:00'"
    shell(f"""push shop.crash {flags} --option max-attempts=3 --option 'meta={{"a": 1}}'""")

    job = shell.app.get(1)
    assert (job.group, job.max_attempts, job.meta) == ("acme", 3, {"a": 1})
    assert job.options == {
        "unique": {"key": "10:shop.crash:k"},
        "debounce": 5,
        "debounce_max": 120,
        "expires": "2090-01-31T14:00:00+00:00",
    }
    rows = shell.rows("show 1")
    assert "group acme" in rows
    assert any(row.startswith("options {") and '"debounce_max": 120' in row for row in rows)
    assert "options" not in shell(f"show {shell('push shop.crash')}")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--option expirs=5", 'Did you mean "expires"'),
        ("--option expires", "takes NAME=VALUE"),
        ("--option connection=x", 'no option "connection"'),
        ("--queue a --option queue=b", "given twice"),
        ("--debounce 5", "needs a key"),
    ],
)
def test_a_push_with_a_bad_option_stores_nothing(shell, flags, message):
    assert message in shell.error(f"push shop.crash {flags}", 2)
    assert states(shell) == []


def test_a_push_works_without_the_plugins_whose_flags_it_has(shell):
    shell.configure('disable_plugins = ["unique", "expiry"]')

    assert shell("push shop.crash") == "1\n"
    assert "No such option" in shell.run("push shop.crash --expires 5", 2).stderr


def test_run_now_makes_delayed_jobs_ready_and_tells_of_the_others(shell):
    failed, delayed = shell.crashed(), shell.app.push("shop.crash", delay=3600)

    result = shell.run(f"run-now {failed} {delayed}", 1)

    assert result.stdout == "1 job made ready.\n"
    assert "Job 1 is failed. Only a pending job" in result.stderr
    assert shell.app.stats().ready == 1
    assert shell.json(f"run-now {delayed}") == {"ready": 1}
