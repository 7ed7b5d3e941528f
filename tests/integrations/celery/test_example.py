import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.project import Project

EXAMPLE = Path(__file__).parents[3] / "contrib/examples/celery"


@pytest.mark.slow
def test_the_example_runs_and_celerys_own_commands_work_on_it(tmp_path):
    def python(*arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=90)
        return done.returncode, done.stdout + done.stderr

    def celery(*arguments):
        return python("-m", "celery", "-A", "words", *arguments)

    with contextlib.closing(Project(tmp_path, f"sqlite:///{tmp_path}/queuety.db")) as project:
        ignore = shutil.ignore_patterns("queuety.db*")
        shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=ignore)
        status, output = celery("worker")
        assert (status, "run `queuety work`" in output) == (1, True), output

        assert celery("call", "words.tasks.count", "--args", '["a b"]')[0] == 0
        assert "Purged 1 message" in celery("purge", "-f")[1]

        worker = project.work().ready()
        assert python("send.py") == (0, "The poem has 13 words.\n")
        assert "1 node online" in celery("status")[1]
        assert "words.tasks.report" in celery("inspect", "registered")[1]
        assert worker.stop() == 0
        assert "Runners: 2" in worker.output
        assert worker.output.count("Adding up 2 lines") == 1
