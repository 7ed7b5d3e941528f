import signal
import socket
import subprocess
import sys

import httpx
import pytest

from queuety_core import ConfigError, Queuety, QueuetyError
from queuety_dashboard import serve
from support.project import COMMAND


def test_the_command_serves_the_projects_jobs_on_loopback_until_ctrl_c(sqlite_project):
    sqlite_project.define("@job\ndef greet(name: str): ...")
    command = [*COMMAND, "web", "--port", "0", "--read-only"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=sqlite_project.folder, **pipes) as server:
        try:
            url = server.stdout.readline().removeprefix("Dashboard: ").strip()
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url.partition("?")[0], timeout=60) as web:
                assert web.get("/push").status_code == 401
                assert web.get(url).status_code == 303
                assert 'name="payload.name"' in web.get("/push?job=jobs.greet").text
                assert web.post("/process").status_code == 403
            server.send_signal(signal.SIGINT)
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.com"])
def test_any_other_address_needs_a_token(memory, monkeypatch, host):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
    with pytest.raises(ConfigError, match=r"needs a token.*QUEUETY_DASHBOARD__TOKEN"):
        serve(memory, host=host)


def test_a_short_token_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("QUEUETY_DASHBOARD__TOKEN", "hunter2")
    with pytest.raises(ConfigError, match=r"QUEUETY_DASHBOARD__TOKEN.*16") as caught:
        Queuety("memory://")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("token", [None, "only-for-pushing"])
def test_a_push_token_needs_a_different_token_for_all_else(token):
    settings = {"dashboard": {"token": token, "push_token": "only-for-pushing"}}
    with pytest.raises(ConfigError, match="push_token also needs token"):
        serve(Queuety("memory://", settings=settings), port=0)


def test_a_port_in_use_is_named(memory):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(QueuetyError, match=f"port {port}: Address already in use"):
            serve(memory, port=port)


def test_without_the_extra_the_plugin_loads_and_says_what_to_install(tmp_path):
    program = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["anyio", "jinja2", "markupsafe", "starlette", "uvicorn"]))
        from queuety_core.cli.main import main
        main()
    """
    command = [sys.executable, "-c", program, "--url", "memory://", "web"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert '"web" extra' in done.stderr
