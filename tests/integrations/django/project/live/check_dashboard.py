import asyncio
import re

import httpx
import pytest
from django.contrib.auth.models import Permission, User
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.test import Client

from queuety_core import ambient_app


@pytest.fixture(params=["wsgi", "asgi"])
def visitor(request):
    """Return a function that logs in with a permission, and returns one that sends requests."""

    def log_in(permission):
        cookies = {}
        if permission is not None:
            user, _ = User.objects.get_or_create(username=f"may {permission}")
            user.user_permissions.set(Permission.objects.filter(codename=permission))
            (client := Client()).force_login(user)
            cookies = {"sessionid": client.cookies["sessionid"].value}
        options = {"base_url": "http://testserver", "cookies": cookies}

        async def send_async(method, path, **details):
            transport = httpx.ASGITransport(get_asgi_application())
            async with httpx.AsyncClient(transport=transport, **options) as client:
                return await client.request(method, path, **details)

        if request.param == "asgi":
            return lambda *arguments, **details: asyncio.run(send_async(*arguments, **details))
        return httpx.Client(
            transport=httpx.WSGITransport(get_wsgi_application()), **options
        ).request

    return log_in


def test_a_stranger_is_sent_to_log_in_and_a_user_needs_a_permission(visitor):
    response = visitor(None)("GET", "/queue/api/jobs")
    assert response.headers["location"] == "/accounts/login/?next=/queue/api/jobs"
    assert visitor("nothing")("GET", "/queue/").status_code == 403


def test_one_permission_views_and_the_other_changes(visitor):
    job = ambient_app().push("parked", queue="dashboard")
    view, change = visitor("view_queue"), visitor("change_queue")
    assert "parked" in view("GET", "/queue/jobs?queue=dashboard").text
    cancel = f"/queue/api/jobs/{job}/cancel"
    assert view("POST", cancel).status_code == 403
    assert change("POST", cancel, headers={"origin": "http://other.example"}).status_code == 403
    assert ambient_app().get(job).state == "pending"
    assert change("POST", cancel, headers={"origin": "http://testserver"}).is_success
    assert ambient_app().get(job).state == "cancelled"


def test_a_body_arrives_whole(visitor):
    body = {"name": "shop.tasks.echo", "payload": {"args": ["é" * 100_000]}}
    response = visitor("change_queue")("POST", "/queue/api/jobs", json=body)
    assert ambient_app().get(response.json()["id"]).payload["args"] == body["payload"]["args"]


def test_links_and_styles_are_under_the_prefix(visitor):
    view = visitor("view_queue")
    links = set(re.findall(r'(?:href|src)="(/[^"]*)"', view("GET", "/queue/").text))
    assert any(".css" in link for link in links)
    assert {link for link in links if not view("GET", link).is_success} == set()


def test_a_click_without_a_login_leads_back_to_the_page_that_had_the_button(visitor):
    sender = {"referer": "http://testserver/queue/jobs?state=failed"}
    response = visitor(None)("POST", "/queue/jobs/selected/retry", headers=sender)
    assert response.headers["location"] == "/accounts/login/?next=/queue/jobs%3Fstate%3Dfailed"
