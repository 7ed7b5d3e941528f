import re

import pytest
import sqlalchemy as sa
from fastapi import FastAPI
from starlette.responses import RedirectResponse
from starlette.testclient import TestClient

from queuety_core import ConfigError, Dispatchable, Queuety
from queuety_dashboard import create_app
from queuety_dashboard.sign_in import by_token
from queuety_durable import step, wait_for
from queuety_masking import MASK
from queuety_masking.masker import Masker
from support.dashboard import Add, Echo, client_for, fail, text

TOKEN = "a-token-of-sixteen-ä"
PAGES = ["/", "/jobs", "/jobs?state=failed", "/jobs/1", "/workers", "/push?job=web.Order"]
WRITES = [
    *(f"/jobs/{which}/delete" for which in ("1", "selected", "matching")),
    *("/push", "/process", "/queues/pause", "/queues/reset"),
    *("/api/jobs", "/api/jobs/1/delete", "/api/queues/default/pause"),
]


def test_mounting_needs_an_authorisation_callback(memory):
    with pytest.raises(TypeError, match="authorize"):
        create_app(memory)
    with pytest.raises(ConfigError, match="authorize="):
        create_app(memory, authorize=True)


@pytest.mark.parametrize("decision", [False, None, "no", 1, object()], ids=lambda v: type(v))
def test_nothing_but_a_clear_yes_lets_a_request_in(memory, decision):
    async def authorize(request):
        return decision

    web = client_for(memory, authorize=authorize)
    paths = [*PAGES, "/api/stats", "/static/live.js", "/nowhere"]
    assert {web.get(path).status_code for path in paths} == {403}


def test_the_callback_can_send_a_stranger_to_a_login_page(memory):
    web = client_for(
        memory, authorize=lambda request: "user" in request.cookies or RedirectResponse("/login")
    )
    assert web.get("/", follow_redirects=False).headers["location"] == "/login"
    assert web.get("/", headers={"cookie": "user=1"}).status_code == 200


def test_a_token_is_taken_as_a_password_or_a_bearer_token(memory):
    web = client_for(memory, authorize=by_token(TOKEN))
    assert web.get("/", auth=("anyone", TOKEN)).status_code == 200
    assert web.get("/", headers={"authorization": f"Bearer {TOKEN}".encode()}).status_code == 200
    assert web.get("/", params={"token": TOKEN}).status_code == 401
    for wrong in ("", "Bearer", "Bearer wrong", "Basic !!!", "Basic Og==", "Basic é"):
        response = web.get("/", headers={"authorization": wrong.encode()})
        assert response.status_code == 401
        assert response.headers["www-authenticate"].startswith("Basic")


def test_the_push_token_can_push_and_nothing_else(memory):
    web = client_for(memory, authorize=by_token(TOKEN, "only-for-pushing"))
    web.headers["authorization"] = "Bearer only-for-pushing"
    assert web.post("/api/jobs", json={"name": "x"}).status_code == 201
    assert web.post("/api/jobs/bulk", json={"jobs": [{"name": "x"}]}).status_code == 201
    assert {web.get(path).status_code for path in [*PAGES, "/api/jobs", "/api/jobs/1"]} == {403}
    assert {web.post(path).status_code for path in WRITES if path != "/api/jobs"} == {403}
    reader = client_for(memory, authorize=lambda request: "push", read_only=True)
    assert reader.post("/api/jobs", json={"name": "x"}).status_code == 403
    assert memory.stats().pending == 2


def test_writes_from_another_site_are_refused(web, memory):
    memory.push(Add(left=1))
    for headers in (
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "origin": "http://localhost:3000"},
        {"origin": "http://example.com"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
    ):
        assert {web.post(path, headers=headers).status_code for path in WRITES} == {403}
    assert memory.get(1).state == "pending"
    assert web.post("/api/jobs/1/cancel", headers={"origin": "http://localhost"}).is_success


@pytest.mark.parametrize(
    ("settings", "options"),
    [({"read_only": True}, {}), ({}, {"read_only": True}), ({}, {"authorize": lambda _: "read"})],
)
def test_read_only_refuses_writes_and_shows_no_buttons(settings, options):
    with Queuety("memory://", settings={"dashboard": settings}) as app:
        fail(app)
        web = client_for(app, **options)
        assert {web.post(path).status_code for path in WRITES} == {403}
        assert app.get(1).state == "failed"
        for page in map(web.get, PAGES[:5]):
            assert page.status_code == 200
            assert not re.search('<button(?! id="(live|theme)"|>Filter)', page.text)


def test_every_link_form_and_redirect_stays_under_the_prefix(memory):
    fail(memory)
    inner, outer = FastAPI(), FastAPI()
    inner.mount("/my queue", create_app(memory, authorize=lambda request: True))
    outer.mount("/admin", inner)
    web, prefix = TestClient(outer), "/admin/my%20queue"

    pages = "".join(web.get(prefix + path).text for path in PAGES)
    targets = set(re.findall(r'(?:href|src|action)="([^"#][^"]*)"', pages))
    assert len(targets) > 20
    assert [target for target in targets if not target.startswith(f"{prefix}/")] == []
    links = {
        target.replace("&amp;", "&") for target in re.findall(r'(?:href|src)="(/[^"]*)', pages)
    }
    assert {web.get(target).status_code for target in links} == {200}
    assert web.get(f"{prefix}/api/nowhere").json() == {"error": "There is no such page."}
    assert "Retried job 1." in text(web.post(f"{prefix}/jobs/1/retry"))


@pytest.mark.parametrize(
    ("referer", "back"),
    [
        ("http://localhost/jobs?state=failed", "/jobs?state=failed"),
        ("http://localhost//example.com/", "/"),
        ("http://localhost/\\example.com/", "/"),
    ],
)
def test_an_action_goes_back_to_its_page_and_never_to_another_site(web, referer, back):
    sent = {"data": {"queue": "a"}, "headers": {"referer": referer}, "follow_redirects": False}
    assert web.post("/queues/pause", **sent).headers["location"] == back
    named = {"data": {"queue": "a", "_back": referer.removeprefix("http://localhost")}}
    assert web.post("/queues/pause", **sent | named).headers["location"] == back


def test_job_text_stays_text_on_every_page(web, memory):
    markup = "'\"><script>alert(1)</script>{{ 7*7 }}"
    fail(memory, message=markup, kind=markup)
    memory.push(Echo(value={markup: markup}), meta={markup: markup}, queue=markup)
    memory.push(markup, queue=markup)

    pages = [web.post("/process", data={"queue": markup})]
    pages += [web.post("/queues/pause", data={"queue": markup})]
    pages += [web.get(path) for path in [*PAGES[:4], "/jobs/2", "/jobs/3", "/push"]]
    for path in ("/jobs", "/queues/reset", "/jobs/matching/delete"):
        pages.append(web.get(path, params={"queue": markup, "error": markup}))
    pages.append(web.get("/jobs", params={"state": markup}))

    for page in pages:
        assert "<script>" not in page.text
        assert "&lt;script&gt;alert(1)&lt;/script&gt;{{ 7*7 }}" in page.text
        assert "default-src 'self'" in page.headers["content-security-policy"]


def test_secrets_show_nowhere_even_when_an_error_or_result_repeats_them(web, memory):
    fail(memory, api_key="hunter2-key", message="hunter2-key was refused")
    value = {"users": [{"Password": "hunter2-nested"}], "db": "postgresql://me:hunter2@db/x"}
    memory.push(Echo(value=value), meta={"authToken": "hunter2-meta"})

    responses = [web.post("/process")]
    paths = [*PAGES[:4], "/jobs/2", "/api/jobs", "/api/jobs/1", "/api/jobs/2"]
    for response in responses + [web.get(path) for path in paths]:
        assert response.status_code == 200
        assert "hunter2" not in response.text, response.url
    assert f"{MASK} was refused" in text(web.get("/jobs/1"), "attempts")
    assert memory.get(1).payload["api_key"] == "hunter2-key"


def test_keys_are_masked_by_what_they_look_like():
    secret = ["password", "newPassword", "API-Key", "client_secret", "pin", "x_auth", "IBAN_no"]
    harmless = {"author": "x", "shipping": "x", "key": "x", "max_tokens": 5, "has_password": True}
    masked = Masker(["iban"]).value(dict.fromkeys(secret, "x") | harmless)
    assert masked == dict.fromkeys(secret, MASK) | harmless


def test_the_mask_setting_adds_keys(monkeypatch):
    monkeypatch.setenv("QUEUETY_DASHBOARD__MASK", "left, iban")
    with Queuety("memory://") as app:
        app.push(Add(left=5))
        assert client_for(app).get("/api/jobs/1").json()["payload"] == {"left": MASK, "right": 1}


def test_no_page_shows_the_database_password(postgres_url):
    url = sa.make_url(postgres_url)
    url = url.set(password=url.password or "hunter2")
    with Queuety(url.render_as_string(hide_password=False)) as app:
        page = client_for(app).get("/")
    assert url.database in page.text
    assert f":{url.password}@" not in page.text


def test_a_secret_that_a_step_repeats_is_masked_on_the_undo_jobs_page_too(web, memory):
    class Call(Dispatchable, name="web.Call"):
        token: str

        def handle(self):
            step("call", lambda: f"/orders?key={self.token}", undo=len)
            wait_for("never")

    call = memory.push(Call(token="hunter2hunter2"))
    memory.process_next()
    memory.cancel(call)

    for shown in (call, memory.jobs()[0].id):
        assert '"/orders?key=••••••"' in text(web.get(f"/jobs/{shown}"), "steps")
