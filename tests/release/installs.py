"""Runs programs and commands on a chosen version of Queuety: version 0.1.0, or today's."""

import contextlib
import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from support.waiting import until

PROGRAMS = Path(__file__).with_name("programs")


@dataclass(frozen=True)
class Install:
    """A Python with one version of Queuety. It runs everything in the current folder."""

    name: str
    python: Path
    variables: dict = field(default_factory=dict)

    def run(self, *arguments):
        """Run Python, which must succeed, and return what it printed."""
        done = subprocess.run(
            [self.python, *arguments], env=self._environment(), capture_output=True, text=True
        )
        assert done.returncode == 0, f"On {self.name}:\n{done.stdout[-8000:]}{done.stderr}"
        return done.stdout

    def program(self, name, *arguments):
        """Run one of the programs, and return the JSON that it printed."""
        return json.loads(self.run(f"{name}.py", *arguments))

    def command(self, *arguments):
        return self.run("-m", "queuety_core", *arguments)

    @contextlib.contextmanager
    def worker(self, *queues):
        """Run a worker during the block. It must then shut down in good order."""
        log = Path(f"{self.name}.log")
        command = [self.python, "-m", "queuety_core", "work", *queues]
        with log.open("w") as file:
            worker = subprocess.Popen(command, env=self._environment(), stdout=file, stderr=file)
        try:
            until(lambda: "Middleware:" in log.read_text() or worker.poll() is not None)
            assert worker.poll() is None
            yield
            worker.terminate()
            assert worker.wait(60) == 0
        finally:
            worker.kill()
            worker.wait()
            print(f"--- {log}\n{log.read_text()[-3000:]}")

    def _environment(self):
        return os.environ | {"INSTALL": self.name} | self.variables


def set_up_project(url):
    """Put the programs in the current folder, with a config file that leads to `url`."""
    shutil.copytree(PROGRAMS, ".", dirs_exist_ok=True)
    config = Path("queuety.toml")
    config.write_text(f"url = {json.dumps(url)}\n{config.read_text()}")


def events(event):
    """Return what the jobs recorded under this name, in the order that it happened."""
    file = Path("events")
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [found for found in map(json.loads, lines) if found["event"] == event]
