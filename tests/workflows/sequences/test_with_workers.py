import subprocess
import sys
from collections import defaultdict
from contextlib import closing

import pytest

from queuety import Queuety
from support.databases import engine_for
from support.project import Project
from support.waiting import until
from support.workers import noted

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

JOBS = """
    @job(sequence_by="key", backoff=0)
    def apply(key: int):
        note("start", key=key, id=current().id)
        if current().id % 20 == 0 and current().attempt == 1:
            raise OSError()
        note("end", key=key, id=current().id)
"""

PRODUCER = """
import random, sys
from queuety import Queuety
from jobs import apply

app, chance = Queuety(), random.Random(sys.argv[1])
for _ in range(5):
    jobs = [apply.job(key) for key in chance.sample(range(100), 100)]
    app.push_many(jobs[10:])
    for job in jobs[:10]:
        app.push(job)
"""


def test_each_sequence_keeps_its_order_though_a_worker_is_killed(project):
    project.define(JOBS)
    project.configure(threads=4, lease=3)
    victim = project.work().ready()
    producers = [
        subprocess.Popen([sys.executable, "-c", PRODUCER, str(seed)], cwd=project.folder)
        for seed in range(8)
    ]
    try:
        noted(project, "start", 300)
        victim.kill()
        project.work(), project.work()
        assert [producer.wait(300) for producer in producers] == [0] * 8
    finally:
        for producer in producers:
            producer.kill()
    until(lambda: project.app.stats().done == 4000)

    notes = defaultdict(list)
    for note in project.events():
        notes[note["key"]].append(note["id"])
    assert all(ids == sorted(ids) for ids in notes.values())
    assert len({note["id"] for note in project.events("end")}) == 4000
    assert project.app.scan("sequence:") == {}


def test_a_worker_goes_on_beside_a_slow_transaction_and_then_runs_its_job(tmp_path, postgres_url):
    with closing(Project(tmp_path, postgres_url)) as project:
        project.define("@job\ndef act(name: str):\n    gate(name)\n")
        project.configure(poll_interval=600)
        project.work().ready()
        running = project.push("act", {"name": "a"}, sequence="k")
        with engine_for(postgres_url).begin() as slow:
            late = project.push("act", {"name": "a"}, sequence="k", connection=slow)
            project.open_gate("a")
            assert project.wait(running).state == "done"
        assert project.wait(late).state == "done"


def test_a_line_from_the_command_line_goes_on_in_a_copy(sqlite_project, postgres_url):
    project = sqlite_project
    project.define(JOBS)
    for key, priority in enumerate("159"):
        payload = f'{{"key": {key}}}'
        pushed = project.run("push", "jobs.apply", payload, "--sequence=k", "--priority", priority)
        assert pushed.returncode == 0, pushed.stderr
    copied = project.run("copy", postgres_url)
    assert copied.returncode == 0, copied.stderr
    project.url = postgres_url
    project.configure(threads=4)
    project.burst()
    assert [note["key"] for note in project.events()] == [0, 0, 1, 1, 2, 2]
    with Queuety(postgres_url) as app:
        assert app.scan("sequence:") == {}
