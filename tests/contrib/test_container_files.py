"""No cluster runs here, so what the manifest asks of Queuety is put to real processes."""

import json
import os
import re
import signal
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from queuety_core import Queuety
from support.project import COMMAND, Project
from support.proxy import Proxy
from support.waiting import until
from support.workers import logged, noted

DEPLOY = Path(__file__).parents[2] / "contrib/deploy"
OBJECTS = {
    (each["kind"], each["metadata"]["name"]): each["spec"]
    for each in yaml.safe_load_all((DEPLOY / "kubernetes/queuety.yaml").read_text())
}
WORKER_POD, WEB_POD = (OBJECTS["Deployment", f"queuety-{n}"]["template"] for n in ("worker", "web"))
[WORKER], [WEB] = WORKER_POD["spec"]["containers"], WEB_POD["spec"]["containers"]
TRIGGERS = OBJECTS["ScaledObject", "queuety-worker"]["triggers"]
TOKEN = "only-for-this-test"

JOBS = """
    note("importing")
    gate("import")

    @job
    def slow():
        note("started")
        gate("finish")
"""


def test_a_pod_gets_longer_to_stop_than_the_default_grace():
    grace = Queuety("memory://").settings.worker.shutdown_grace
    assert WORKER_POD["spec"]["terminationGracePeriodSeconds"] == grace + 10


def test_the_scaler_is_led_to_the_dashboard_with_its_token():
    for trigger in TRIGGERS:
        url = urlsplit(trigger["metadata"]["url"])
        service = OBJECTS["Service", url.hostname.split(".")[0]]
        assert service["selector"] == WEB_POD["metadata"]["labels"]
        assert service["ports"] == [{"port": url.port}]
        assert WEB["command"][-2:] == ["--port", str(url.port)]
        [secret] = OBJECTS["TriggerAuthentication", trigger["authenticationRef"]["name"]][
            "secretTargetRef"
        ]
        assert secret == {"parameter": "token", **WEB["env"][0]["valueFrom"]["secretKeyRef"]}


def test_the_pod_runs_the_images_command_with_a_size():
    command = json.loads(
        re.search("^CMD (.*)", (DEPLOY / "docker/Dockerfile").read_text(), re.M)[1]
    )
    assert WORKER["command"][: len(command)] == command


@pytest.mark.slow
def test_the_probes_follow_a_worker_from_its_start_to_its_stop(sqlite_project):
    project = sqlite_project

    def passes(probe):
        return project.run(*WORKER[f"{probe}Probe"]["exec"]["command"][1:]).returncode == 0

    project.define(JOBS)
    worker = project.work(*WORKER["command"][2:])
    noted(project, "importing")
    until(lambda: passes("liveness"))
    assert not passes("startup")

    project.open_gate("import")
    project.push("slow")
    noted(project, "started")
    until(lambda: passes("startup"))
    assert passes("readiness")

    worker.send_signal(signal.SIGTERM)
    logged(worker, "Stopping.")
    stopping = project.run("health", "--ready", "--json")
    assert (stopping.returncode, json.loads(stopping.stdout)["ready"]) == (1, False)
    assert "No runner can take a job" in stopping.stderr
    assert passes("liveness")
    project.open_gate("finish")
    assert worker.wait(60) == 0


@pytest.fixture
def depth(sqlite_project):
    """Return a function that asks a real dashboard what each trigger does."""
    command = [*COMMAND, *WEB["command"][1:], "--host", "127.0.0.1", "--port", "0"]
    env = os.environ | {WEB["env"][0]["name"]: TOKEN}

    def ask(metadata):
        url = urlsplit(metadata["url"])
        headers = {"Host": url.netloc, "Authorization": f"{metadata['authMode'].title()} {TOKEN}"}
        answer = client.get(url.path, params=url.query, headers=headers).raise_for_status()
        return answer.json()[metadata["valueLocation"]]

    folder = sqlite_project.folder
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as web:
        try:
            address = web.stdout.readline().split()[-1]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield lambda: [ask(trigger["metadata"]) for trigger in TRIGGERS]
        finally:
            web.terminate()


@pytest.mark.slow
def test_the_scaler_sees_work_from_zero_workers_until_it_is_done(sqlite_project, depth):
    project = sqlite_project
    project.define(JOBS)
    project.open_gate("import")
    project.push("slow", delay=3600)
    assert depth() == [0, 0]

    project.push("slow")
    project.push("slow", delay=0.01)  # No worker is alive to make it ready.
    until(lambda: depth() == [2, 0])

    project.work("--threads", "2")
    noted(project, "started", 2)
    assert depth() == [0, 2]
    project.open_gate("finish")
    until(lambda: depth() == [0, 0])


@pytest.mark.slow
def test_a_worker_without_its_database_is_alive_but_not_ready(tmp_path, postgres_url):
    with closing(Proxy(postgres_url)) as proxy, closing(Project(tmp_path, proxy.url)) as project:
        project.configure(lease=2)
        project.work().ready()
        until(lambda: project.run("health", "--ready").returncode == 0)
        proxy.close()
        until(lambda: "No runner can take a job" in project.run("health", "--ready").stderr)
        assert project.run("health").returncode == 0
