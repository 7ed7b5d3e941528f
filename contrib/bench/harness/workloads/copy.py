"""Whether the time of `queuety copy` grows in step with the jobs, and its memory not at all."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.big_tables import fill
from harness.sides.queuety import QueuetySide
from harness.trial import Figures

JOBS = {"1x": 100_000, "10x": 1_000_000}


def measure(side: QueuetySide) -> Figures:
    jobs = side.trial.scaled(JOBS[side.trial.case])
    fill(side.database, jobs // 2, "done")
    fill(side.database, jobs - jobs // 2, "ready")
    side.database.quiesce()
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["--url", side.trial.url, "copy", f"sqlite:///{folder}/copy.db", "--json"]
        began = time.monotonic()
        output, peak = _run([sys.executable, "-m", "queuety_core", *arguments])
        seconds = time.monotonic() - began
    if (copied := json.loads(output)["jobs"]) != jobs:
        raise RuntimeError(f"{copied} of {jobs} jobs were copied")
    cpu = os.times().children_user + os.times().children_system
    return {"seconds": seconds, "CPU, s": cpu, "peak RSS, MiB": peak}


def _run(command: list[str]) -> tuple[str, float]:
    """Return the command's output and peak memory, which `getrusage` would mix up with ours."""
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            time.sleep(0.05)
            status = Path(f"/proc/{process.pid}/status").read_text()
            if high_water := status.partition("VmHWM:")[2]:  # It is gone once the process ends.
                peak = int(high_water.split()[0]) / 1024
        output = process.communicate()[0]
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return output, peak
