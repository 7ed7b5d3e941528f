"""Runs Celery's own integration tests. `.ci/celery` downloads them, and names their folder."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FILES = ["test_canvas.py", "test_group_chains.py", "test_tasks.py", "test_inspect.py"]
LEAST_PASSES = 307


def run(tests, left_out, server_url, verdicts):
    """Return the names of the tests that pass, and of the others."""
    source = os.environ["CELERY_SOURCE"]
    variables = {
        "PYTHONPATH": os.pathsep.join(map(str, [HERE, HERE.parents[2], source])),
        "CELERY_VERDICTS": str(verdicts),
        "QUEUETY_TEST_POSTGRES_URL": server_url,
    }
    command = [sys.executable, "-m", "pytest", "-q", "-p", "real_worker", "--tb=short"]
    command += ["-n", "7" if tests == FILES else "0", "--dist=worksteal"]  # They mostly sleep.
    command += [f"--deselect=t/integration/{name}" for name in left_out]
    command += [f"t/integration/{name}" for name in tests]
    subprocess.run(command, cwd=source, env=os.environ | variables, check=False)
    reports = [*map(json.loads, verdicts.read_text().splitlines())]  # One for each subtest too.
    others = {name for name, verdict in reports if verdict != "passed"}
    return {name for name, _ in reports} - others, others


@pytest.mark.timeout(1200)
def test_all_of_celerys_tests_pass_but_those_that_are_listed(postgres_server_url, tmp_path):
    listed = tomllib.loads((HERE / "not_passing.toml").read_text())
    passing, others = run(FILES, listed["left_out"], postgres_server_url, tmp_path / "all")
    print(f"{len(passing)} of {len(passing) + len(others)} pass.")
    assert len(passing) >= LEAST_PASSES
    # A few allow a fixed time, so a busy machine can fail one. It must pass when it runs alone.
    if unlisted := sorted(others - listed["not_passing"].keys()):
        others -= run(unlisted, listed["left_out"], postgres_server_url, tmp_path / "again")[0]
    assert sorted(others) == sorted(listed["not_passing"])
