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


@pytest.mark.timeout(1200)
def test_all_of_celerys_tests_pass_but_those_that_are_listed(postgres_server_url, tmp_path):
    listed = tomllib.loads((HERE / "not_passing.toml").read_text())
    source, verdicts = os.environ["CELERY_SOURCE"], tmp_path / "verdicts"
    paths = os.pathsep.join(map(str, [HERE, HERE.parents[2], source]))
    command = [sys.executable, "-m", "pytest", "-q", "-n", "3", "-p", "real_worker", "--tb=short"]
    command += [f"--deselect=t/integration/{name}" for name in listed["left_out"]]
    subprocess.run(
        [*command, *(f"t/integration/{file}" for file in FILES)],
        cwd=source,
        env={name: value for name, value in os.environ.items() if "XDIST" not in name}
        | {"PYTHONPATH": paths, "CELERY_VERDICTS": str(verdicts)}
        | {"QUEUETY_TEST_POSTGRES_URL": postgres_server_url},
        check=False,
    )
    found = dict(map(json.loads, verdicts.read_text().splitlines()))
    not_passing = {name for name, verdict in found.items() if verdict != "passed"}
    print(f"{len(found) - len(not_passing)} of {len(found) + len(listed['left_out'])} pass.")
    assert sorted(not_passing) == sorted(listed["not_passing"])
    assert len(found) - len(not_passing) >= LEAST_PASSES
