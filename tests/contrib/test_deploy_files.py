import configparser
import getpass
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from queuety_core import Queuety
from support.waiting import until
from support.workers import is_gone, noted, outcomes

DEPLOY = Path(__file__).parents[2] / "contrib/deploy"
BIN = Path(sys.executable).parent


def installed(name, folder):
    """Copy a file with only the changes that its first line asks of a user."""
    text = (DEPLOY / name).read_text().replace("=app\n", f"={getpass.getuser()}\n")
    text = text.replace("/srv/app/.venv/bin", str(BIN)).replace("/srv/app", str(folder))
    text = text.replace("/home/app", str(folder))
    copy = folder / Path(name).name
    copy.write_text(text.replace("/var/log/supervisor", str(folder)))
    return copy


@pytest.fixture
def supervisord(sqlite_project):
    folder = sqlite_project.folder
    sqlite_project.define("""
        @job(max_attempts=1)
        def slow():
            note("started", supervisor=os.getppid(), home=os.environ["HOME"])
            gate("finish")
    """)
    sqlite_project.configure(lease=1)
    included = installed("supervisor/queuety.conf", folder)
    main = folder / "supervisord.conf"
    main.write_text(f"[supervisord]\nnodaemon=true\n[include]\nfiles={included}\n")
    with subprocess.Popen([BIN / "supervisord", "-c", main], cwd=folder) as process:
        yield process
        sqlite_project.open_gate("finish")
        process.terminate()


@pytest.mark.slow
def test_supervisor_restarts_a_killed_worker_and_stops_it_gently(sqlite_project, supervisord):
    project, log = sqlite_project, sqlite_project.folder / "queuety-worker.log"
    job = project.push("slow")
    (first,) = noted(project, "started")

    os.kill(first["supervisor"], signal.SIGKILL)
    second = noted(project, "started", 2)[1]
    supervisord.terminate()
    until(lambda: "Stopping." in log.read_text())
    project.open_gate("finish")

    assert supervisord.wait(60) == 0
    assert first["home"] == str(project.folder)
    assert outcomes(project.app.get(job)) == ["lost", "done"]
    assert is_gone(second["supervisor"]) and is_gone(second["pid"])
    assert "(exit status 0)" in (project.folder / "supervisord.log").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed.")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    units = [installed(f"systemd/queuety-{name}.service", tmp_path) for name in ("worker", "web")]

    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)

    # An unknown key or a bad value is only a warning, which names the file.
    assert (done.returncode, "queuety-" in done.stderr) == (0, False), done.stderr


@pytest.mark.parametrize(
    ("name", "section", "key"),
    [
        ("systemd/queuety-worker.service", "Service", "TimeoutStopSec"),
        ("supervisor/queuety.conf", "program:queuety-worker", "stopwaitsecs"),
    ],
)
def test_the_service_manager_waits_longer_than_the_default_grace(name, section, key):
    file = configparser.ConfigParser()
    file.read(DEPLOY / name)

    assert file.getint(section, key) == Queuety("memory://").settings.worker.shutdown_grace + 10
