"""The dashboard in this process: jobs to show in it, a client, and a server for a browser."""

import contextlib
import datetime
import decimal
import enum
import html
import json
import re
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any, Literal

import pydantic
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from queuety_core import WORKER, Cell, Dispatchable, Fail
from queuety_dashboard import create_app
from support.postgres import free_port, missing
from support.waiting import until


class Add(Dispatchable, name="web.Add"):
    left: int
    right: int = 1

    def handle(self):
        return {"sum": self.left + self.right}


class Echo(Dispatchable, name="web.Echo"):
    value: Any = None

    def handle(self):
        return self.value


class Break(Dispatchable, name="web.Break", max_attempts=1):
    message: str = "it broke"
    kind: str = "ValueError"
    api_key: str | None = None

    def handle(self):
        raise type(self.kind, (Exception,), {"__module__": "builtins"})(self.message)


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


class Address(pydantic.BaseModel):
    street: str
    number: int


class Order(Dispatchable, name="web.Order", queue="orders"):
    note: str
    count: int
    price: decimal.Decimal
    gift: bool
    size: Size
    speed: Literal["slow", "fast"]
    due: datetime.datetime
    address: Address
    coupon: str | None
    tags: list[str] | None = None
    weight: float = 1.5

    def handle(self):
        raise Fail("orders are not run here")


def fail(app, **fields):
    job = app.push(Break(**fields), priority=1)
    assert app.process_next().id == job
    return job


def add_worker(app, id, queues, **profile):
    """Store the entry of a live worker that claims nothing."""
    now = app.now()
    beat = {"host": id, "pid": 1, "processes": 1, "threads": 1, "version": "1", "queues": queues}
    beat |= {"started_at": now, "seen_at": now} | profile
    app.driver.write_cells([Cell(WORKER + id, json.dumps(beat), now + 600)])


def mounted(app, prefix="", authorize=lambda request: True, **options):
    return Starlette(routes=[Mount(prefix, create_app(app, authorize=authorize, **options))])


def client_for(app, prefix="", **options):
    return TestClient(mounted(app, prefix, **options), f"http://localhost{prefix}")


def text(response, id=None):
    """Return the words of a page's main part, or those from the element `id` to a section's end."""
    start, end = (f'id="{id}"', "</section>|</main>") if id else ("<main", "</body>")
    markup = re.search(f"{start}[^>]*>(.*?)(?:{end})", response.text, re.S)[1]
    markup = re.sub(r'<span class="module">([^<]*)</span>', r"\1", markup.replace("<wbr>", ""))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def listed(response, id="jobs"):
    """Return the ids of the jobs that a part of the page links to, in order."""
    part = re.search(f'id="{id}"(.*?)(?:</section>|</main>)', response.text, re.S)[1]
    return [int(job) for job in re.findall(r'href="[^"]*/jobs/(\d+)"', part)]


def submit(web, page, action, **typed):
    """Post a page's form that ends in `action`, with its hidden fields, as a browser would."""
    path, form = re.search(f'action="([^"]*{action})"(.*?)</form>', page.text, re.S).groups()
    hidden = re.findall(r'type="hidden" name="([^"]*)" value="([^"]*)"', form)
    fields = {html.unescape(name): html.unescape(value) for name, value in hidden}
    sender = {"referer": str(page.url)}
    return web.post(page.url.join(path), data=fields | typed, headers=sender)


def problems(page):
    """Return the errors that the page shows beside fields, by the fields' names."""
    found = re.findall(r'data-problem="([^"]*)">([^<]*)', page.text)
    return {key.removeprefix("payload."): html.unescape(problem) for key, problem in found}


def link(response, label):
    return html.unescape(re.search(f'href="([^"]*)"[^>]*>{re.escape(label)}<', response.text)[1])


@contextlib.contextmanager
def serving(asgi):
    """Serve from a thread, and yield the address."""
    server = uvicorn.Server(uvicorn.Config(asgi, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            until(lambda: server.started, what="the server")
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def proxied(url, *, tls=False):
    """Put nginx in front of a server, set up as the docs say, and yield nginx's address."""
    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        missing("No nginx on PATH: install it (apt install nginx-light).")
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    secure = "ssl; ssl_certificate site.pem; ssl_certificate_key site.key"
    config = f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off;
            {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} {secure if tls else ""};
                location / {{
                    proxy_pass {url};
                    proxy_set_header Host $http_host;
                    proxy_set_header X-Forwarded-Proto $scheme;
                }}
            }}
        }}
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(config)
        if tls:
            request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=127.0.0.1"
            command = ["openssl", *request.split(), "-keyout", "site.key", "-out", "site.pem"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                until(Path(folder, "nginx.pid").exists, what="nginx")  # Written once it listens.
                yield f"{'https' if tls else 'http'}://127.0.0.1:{port}"
            finally:
                proxy.terminate()
