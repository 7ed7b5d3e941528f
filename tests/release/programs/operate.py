"""Runs an operator's commands, all in this process to save time, and prints their answers."""

import json

from click.testing import CliRunner

from queuety_core.cli.main import cli

answers = {}


def queuety(*arguments):
    result = CliRunner().invoke(cli, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, f"{arguments}: {result.output}"
    answers[arguments[0]] = json.loads(result.stdout)
    return answers[arguments[0]]


for command in ("migrate", "check", "stats", "workers", "schedules"):
    queuety(command)
queuety("jobs", "--limit", 1000)
for flow in queuety("flows"):
    queuety("flows", "show", flow["id"])
for waiter in queuety("jobs", "--state", "pending"):
    queuety("why", waiter["id"])

job = queuety("push", "jobs.order", "--queue", "unserved")["id"]
queuety("signal", job, "approved", "true")
for command in ("cancel", "retry", "show", "delete"):
    queuety(command, job)
queuety("pause", "unserved")
queuety("resume", "unserved")
print(json.dumps(answers))
