import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from queuety_core import Queuety
from queuety_core.cli.main import cli
from support.isolation import isolated

JOBS = """\
from datetime import date
from queuety_core import job

@job(queue="mail")
def send(to: str, on: date | None = None):
    return {"sent": to}

@job(max_attempts=1)
def crash(text: str = "boom"):
    raise ValueError(text)
"""


class Shell:
    """Runs the command in this process, in a project's folder."""

    def __init__(self, url):
        self.configure(url=url)
        Path("shop.py").write_text(JOBS)
        self.app = Queuety()

    def configure(self, text="", url="sqlite:///jobs.db"):
        Path("queuety.toml").write_text(f'url = "{url}"\nimports = ["shop"]\n{text}')

    def run(self, line, status=0, **options):
        arguments = shlex.split(line) if isinstance(line, str) else line
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    def __call__(self, line, **options):
        return self.run(line, **options).stdout

    def json(self, line):
        return json.loads(self(f"{line} --json"))

    def rows(self, line):
        return [" ".join(row.split()) for row in self(line).splitlines()]

    def error(self, line, status, **options):
        """Return the one line that a refused command prints."""
        result = self.run(line, status, **options)
        [message] = result.stderr.splitlines()
        assert result.stdout == ""
        assert message.startswith("Error: ")
        assert message.isprintable()
        return message

    def crashed(self, text="boom", **options):
        self.app.push("shop.crash", {"text": text}, **options)
        return self.app.process_next(options.get("queue", "default")).id


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    with isolated(tmp_path, keep_jobs=False):
        yield


@pytest.fixture
def shell():
    shell = Shell("sqlite:///jobs.db")
    yield shell
    shell.app.close()
