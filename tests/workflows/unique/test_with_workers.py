import subprocess
import sys
from collections import defaultdict

import pytest

from support.waiting import until
from support.workers import noted

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

JOBS = """
    @job(debounce=0.05, debounce_max=0.3)
    def save(key: int, version: int):
        note("start", key=key, version=version)
        time.sleep(0.01)
        note("end", key=key, version=version)
"""

# Producers share all keys. A lock for each key makes "the last push" well defined.
PRODUCER = """
import fcntl, random, sys
from pathlib import Path
from queuety_core import Queuety

app, chance = Queuety(), random.Random(sys.argv[1])
for _ in range(1250):
    key = chance.randrange(100)
    with open(f"versions/{key}", "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(b".")
        file.flush()
        version = Path(file.name).stat().st_size
        app.push("jobs.save", {"key": key, "version": version}, unique=f"doc:{key}")
"""


def test_each_keys_last_payload_runs_last_though_a_worker_is_killed(project):
    project.define(JOBS)
    project.configure(threads=4, lease=3)
    (project.folder / "versions").mkdir()
    victim, _ = project.work().ready(), project.work().ready()
    producers = [
        subprocess.Popen([sys.executable, "-c", PRODUCER, str(seed)], cwd=project.folder)
        for seed in range(8)
    ]
    try:
        noted(project, "start", 150)
        victim.kill()
        project.work()
        assert [producer.wait(300) for producer in producers] == [0] * 8
    finally:
        for producer in producers:
            producer.kill()
    until(lambda: (stats := project.app.stats()).pending + stats.processing == 0)

    last = {int(f.name): f.stat().st_size for f in (project.folder / "versions").iterdir()}
    assert (len(last), sum(last.values())) == (100, 10_000)
    notes = defaultdict(list)
    for note in project.events():
        notes[note["key"]].append((note["version"], note["event"]))
    for key, version in last.items():
        versions = [noted_version for noted_version, _ in notes[key]]
        assert versions == sorted(versions) and notes[key][-1] == (version, "end")
    assert project.app.stats().done < 10_000
    assert project.app.scan("unique:newest:") == {}
