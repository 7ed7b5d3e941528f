"""Without a configured token, `queuety web` makes one, and prints a link that signs in."""

import contextlib
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from support.dashboard import proxied
from support.project import COMMAND


@contextlib.contextmanager
def web(project, port=0):
    """Yield the printed link, its address and its token."""
    command = [*COMMAND, "web", "--port", str(port)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=project.folder, **pipes) as server:
        try:
            link = server.stdout.readline().removeprefix("Dashboard: ").strip()
            address, token = link.split("/?token=")
            yield link, address, token
        finally:
            server.terminate()
        assert token not in server.stdout.read()


@pytest.mark.slow
def test_only_the_token_of_this_start_lets_anyone_in_even_through_a_proxy(sqlite_project):
    sqlite_project.define("@job\ndef greet(): ...")
    with httpx.Client(trust_env=False, timeout=60) as client:
        with web(sqlite_project) as (link, address, token), proxied(address) as front:
            local = {"host": address.removeprefix("http://")}  # As a plain nginx sends it.
            for path in ("/", "/api/jobs", "/static/live.js", "/?token=", f"/jobs?token={token}"):
                assert client.get(front + path, headers=local).status_code == 401
            push = {"url": f"{front}/api/jobs", "json": {"name": "jobs.greet"}}
            assert "Open the link" in client.post(**push, headers=local).json()["error"]
            assert client.post(**push, headers={"authorization": f"Bearer {token}"}).is_success
            assert client.get(f"{front}/?token={token}", follow_redirects=True).url == f"{front}/"
            assert client.get(f"{address}/api/stats").json()["pending"] == 1
            assert token not in str(client.cookies)
        with web(sqlite_project, httpx.URL(address).port):
            assert {client.get(url).status_code for url in (link, address)} == {401}


@pytest.mark.slow
def test_in_a_browser_the_link_signs_in_and_leaves_its_token_nowhere(sqlite_project, browser):
    sqlite_project.define("@job\ndef greet(): ...")
    job = sqlite_project.push("greet")
    with web(sqlite_project) as (link, address, token), browser.new_page() as page:
        page.goto(address)
        assert "Open the link" in page.content()

        requests = []
        page.on("request", lambda request: requests.append(request))
        page.goto(link)
        assert page.url == f"{address}/"
        history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")
        assert token not in str([entry["url"] for entry in history["entries"]])
        assert page.evaluate("document.cookie + document.referrer") == ""
        assert [each.url for each in requests if token in each.url + str(each.headers)] == [link]

        page.goto(f"{address}/jobs/{job}")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("body")).to_contain_text(f"Cancelled job {job}", timeout=40_000)
