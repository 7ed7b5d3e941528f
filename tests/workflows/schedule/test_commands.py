import json
from datetime import UTC, date, datetime

import pytest
from click.testing import CliRunner

from queuety_core import Dispatchable
from queuety_core.cli.main import cli


class Digest(Dispatchable, name="commands.Digest"):
    days: int = 1
    since: date | None = None

    def handle(self):
        pass


ENTRY = '[[schedule]]\nname = "nightly"\njob = "commands.Digest"\n'
DAILY = ENTRY + 'cron = "30 3 * * *"\n'


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr("queuety_core.app.queuety._default", None)

    def run(config, *arguments):
        (tmp_path / "queuety.toml").write_text(config)
        return CliRunner().invoke(cli, ["--config", str(tmp_path / "queuety.toml"), *arguments])

    return run


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (ENTRY + 'cron = "61 * * * *"', "is not a cron line (bad minute)"),
        (ENTRY + 'cron = "* * *"', "wrong number of fields"),
        (ENTRY + 'cron = ""', "is not a cron line"),
        (ENTRY + 'cron = "0 0 30 2 *"', "bad day-of-month"),
        (ENTRY + 'cron = "0 0 */20 2 MON#5"', "matches no date"),
        (ENTRY + "every = 0", "must be more than zero"),
        (ENTRY + "every = nan", "not nan"),
        (ENTRY + "every = 1e-9", "at least 0.01 seconds"),
        (ENTRY + "every = inf", "at most 1,000 years"),
        (ENTRY + "every = true", "must be seconds"),
        (ENTRY + 'every = "often"', "must be a duration"),
        (ENTRY, 'it needs "cron"'),
        (DAILY + "every = 5", "not both"),
        (DAILY + 'timezone = "Europe/Helsinky"', 'Did you mean "Europe/Helsinki"?'),
        (DAILY + 'timezone = "helsinki"', 'Did you mean "Europe/Helsinki"?'),
        (DAILY + 'timezone = "Europe"', "there is no time zone"),
        (DAILY + 'timezone = "../x"', "there is no time zone"),
        (DAILY + 'timezon = "UTC"', 'Did you mean "timezone"?'),
        (DAILY + 'overlap = "queue"', "'skip' or 'allow'"),
        (DAILY + "priority = 99999999999", "priority must be a whole number"),
        (DAILY + "priority = true", "valid integer"),
        (DAILY + "payload = { dyas = 2 }", 'Did you mean "days"?'),
        (DAILY + 'payload = { days = "many" }', 'Field "days"'),
        (DAILY.replace("Digest", "Digets"), 'Did you mean "commands.Digest"?'),
        (DAILY + DAILY, "is there twice"),
    ],
)
def test_a_bad_entry_exits_2_naming_the_file_the_entry_and_the_fault(run, config, message):
    result = run(config, "check")
    assert result.exit_code == 2, result.output
    assert 'queuety.toml: [[schedule]] "nightly"' in result.output
    assert message in result.output


def test_the_command_lists_next_runs_and_runs_one_now(run):
    config = DAILY + 'timezone = "Asia/Tokyo"\n'
    [listed] = json.loads(run(config, "schedules", "--json").output)
    next_run = datetime.fromisoformat(listed["next_run"])
    assert listed["next_run"].endswith("T03:30:00+09:00")
    assert -60 < (next_run - datetime.now(UTC)).total_seconds() <= 86400

    assert run(config, "schedules", "--run", "nightly").output.endswith("1\n")
    row = run(config, "schedules").output.splitlines()[1]
    assert row.split("  ")[:3] == ["nightly", "commands.Digest", "30 3 * * *"]
    assert "03:30:00 JST  job 1, pending" in row
    assert run(config, "schedules", "--run", "nightly").exit_code == 1
    assert run(config, "schedules", "--run", "weekly").exit_code == 2


def test_a_payload_with_a_toml_date_is_listed_as_json(run):
    result = run(DAILY + "payload = { since = 2030-01-02 }", "schedules", "--json")
    assert json.loads(result.output)[0]["payload"] == {"since": "2030-01-02"}


def test_the_command_says_how_to_add_a_first_schedule(run):
    assert "Add a [[schedule]] entry" in run("", "schedules").output


def test_the_command_sets_pauses_lists_and_removes_a_schedule(run):
    def output(*arguments):
        result = run(DAILY, "schedules", *arguments)
        assert result.exit_code == 0, result.output
        return result.output

    job = ["--job", "commands.Digest", "--payload", '{"days": 7}', "--options", '{"queue": "mail"}']
    assert "Its next run is at" in output("--set", "weekly", *job, "--every", "7d")
    assert output("--pause", "weekly") == 'Paused "weekly".\n'
    assert json.loads(output("--pause", "nightly", "--json")) == {"paused": True}
    assert output().count("paused") == 2
    output("--resume", "weekly")
    [listed] = json.loads(output("--after", "nightly", "--limit", "1", "--json"))
    assert (listed["every"], listed["payload"]["days"], listed["paused"]) == (604800, 7, False)
    output("--run", "weekly")
    assert json.loads(run(DAILY, "jobs", "--queue", "mail", "--json").output)
    output("--remove", "weekly")
    assert output("--prefix", "w") == "No schedule matches.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--run nightly --pause nightly", "cannot be combined"),
        ("--remove a --limit 1", "--limit cannot be combined with --remove"),
        ("--every 5", "--every needs --set"),
        ("--set a --every 5", "--set needs --job"),
        ("--set a --every 5 --job commands.Digets", 'Did you mean "commands.Digest"?'),
        ("--set a --every 5 --job commands.Digest --payload [", "not valid JSON"),
        ('--set a --every 5 --job commands.Digest --options {"qeue":"a"}', 'mean "queue"?'),
        ("--remove nightly", "is in the config file"),
        ("--remove weekly", "There is no schedule named 'weekly'"),
    ],
)
def test_the_command_refuses_what_it_cannot_do_and_says_why(run, arguments, message):
    result = run(DAILY, "schedules", *arguments.split())
    assert result.exit_code != 0
    assert message in result.output
