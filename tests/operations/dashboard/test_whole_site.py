"""Every page, in Chromium behind nginx with TLS, on its own and in Django, against the database.

QUEUETY_TEST_DJANGO_PYTHON names the Python that serves Django, and QUEUETY_TEST_SHOTS a folder
for a screenshot of each page at a desktop's width and at a phone's.
"""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from queuety_flows import list_flows
from support.busy_shop import busy_shop
from support.dashboard import mounted, proxied, serving
from support.django_project import DjangoProject
from support.postgres import free_port
from support.waiting import until

PENDING = "status IN ('ready', 'delayed', 'waiting')"
STATES = {"pending": PENDING} | {s: f"status = '{s}'" for s in ("processing", "done", "failed")}
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}

# A link within a sentence is as high as its line.
TOO_SMALL = """controls => controls
    .filter(it => it.checkVisibility() && !it.matches("p a, span a, .skip"))
    .filter(it => ["width", "height"].some(side => it.getBoundingClientRect()[side] < 43.5))
    .map(it => it.outerHTML.slice(0, 150))"""

DJANGO = """
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = True
    form = "<link rel=icon href=data:,><form method=post>{% csrf_token %}{{ form }}<button>Log in"
    loader = ("django.template.loaders.locmem.Loader", {"registration/login.html": form})
    engine = "django.template.backends.django.DjangoTemplates"
    TEMPLATES = [{"BACKEND": engine, "OPTIONS": {"loaders": [loader]}}]
    INSTALLED_APPS.remove("shop")
    del TASKS
"""
URLS = """
from django.contrib.auth.views import LoginView
from django.urls import include, path

urlpatterns = [
    path("accounts/login/", LoginView.as_view()),
    path("admin/queue/", include("queuety_django.urls")),
]
"""
SERVE = """
import sys, django
from django.core.management import call_command
django.setup()
call_command("migrate")
from django.contrib.auth.models import User
User.objects.create_superuser("ada", password="lovelace")
call_command("runserver", f"127.0.0.1:{sys.argv[1]}", "--noreload")
"""


@contextlib.contextmanager
def django_serving(folder, url):
    site, port = DjangoProject.copy(folder, url), free_port()
    site.configure(DJANGO)
    (folder / "config" / "urls.py").write_text(URLS)
    command = [os.environ.get("QUEUETY_TEST_DJANGO_PYTHON", sys.executable), "-u", "-c", SERVE]
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings"}
    with (
        (log := folder / "server.log").open("w") as out,
        subprocess.Popen([*command, str(port)], cwd=folder, env=env, stdout=out, stderr=out) as run,
    ):
        try:
            until(lambda: "Quit the" in log.read_text() or run.poll() is not None, what="Django")
            assert run.poll() is None
            yield f"http://127.0.0.1:{port}"
        finally:
            run.terminate()
            print(log.read_text()[:2000])


@contextlib.contextmanager
def visiting(browser, url, prefix):
    with (
        proxied(url, tls=True) as front,
        browser.new_page(base_url=front + prefix, ignore_https_errors=True) as page,
    ):
        errors = []
        page.set_default_timeout(60_000)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
        assert [error for error in errors if "status of 403" not in error] == []


def shows(page, path, wanted):
    """Wait until each part of a page has its words. On a big table, counts may come late."""

    def lacking():
        page.goto(path)
        page.locator("body:not(:has(#searching)) footer").wait_for()  # A search reloads by itself.
        page.wait_for_load_state()
        texts = page.evaluate(
            "parts => parts.map(part => document.querySelector(part)?.innerText ?? '')", [*wanted]
        )
        found = dict(zip(wanted, (" ".join(text.split()) for text in texts), strict=True))
        return {
            part: (words, found[part])
            for part, words in wanted.items()
            if not re.search(rf"(?<![\d,]){re.escape(words)}(?!,?\d)", found[part])
        }

    try:
        until(lambda: not lacking(), what=path)
    except AssertionError:
        assert lacking() == {}  # This says what differs.


def figures(shop):
    """Return what each page must say, by its path and then by the part that says it."""

    def count(where):
        return f"{shop.count(where):,}"

    [charge], [ship], [flow] = shop.ids("jobs.charge"), shop.ids("jobs.ship"), list_flows(shop.app)
    [(exporting,)] = shop.rows("SELECT id FROM queuety_jobs WHERE status = 'processing'")
    totals = {state: count(where) for state, where in STATES.items()}
    mail = {state: count(f"queue = 'mail' AND {where}") for state, where in STATES.items()}
    tenant = count("group_key = 'tenant-3' AND status = 'ready'")
    timeouts, posts = count("error_class = 'TimeoutError'"), shop.ids("shop.post")
    ready, waiting = count("status = 'ready'"), count("name = 'jobs.export' AND " + PENDING)
    boxes = count("name = 'jobs.pack' AND status = 'done'") + " of " + count("name = 'jobs.pack'")
    [(runs,)] = shop.rows(f"SELECT count(*) FROM queuety_attempts WHERE job = {charge}")
    return {
        "./": {f"#count-{state}": total for state, total in totals.items()}
        | {"#queue-mail": f"mail {mail['pending']} 0 {mail['failed']}"},
        "jobs": {".tabs": " ".join(f"{s.capitalize()} {n}" for s, n in totals.items())},
        "jobs?state=pending": {"#kinds": f"Ready {ready}"},
        "jobs?state=failed": {"#failures": f"{timeouts} TimeoutError"},
        "jobs?q=order: 4711": {"#jobs": "refused the connection. order: 4711"},
        "jobs/matching/retry?state=failed": {"main": f"Retry {totals['failed']} jobs"},
        "queues/reset?queue=mail": {"main": f"{mail['pending']} pending, 0 processing"},
        "groups": {"#groups-mail": f"tenant-3 {tenant} 0"},
        "workers": {"#workers": f"at most 6 of default at once #{exporting}"}
        | {"#limits": f"1 / 1 {waiting}"},
        "history": {"#history": f"jobs.charge {runs} {runs} 100%"},
        "flows": {"#flows": boxes},
        f"flows/{flow.id}": {"#flow": f"Child of #{ship}"},
        f"flows/{flow.id}/jobs?state=done": {"main": "box: 2"},
        "schedules": {"#schedules": f"Job {shop.ids('shop.report')[0]} will still run"},
        "push": {"h1": "Push a job"},
        f"jobs/{charge}": {"#encrypted": "payload.card", "#logs": "301 to 500 of 500"}
        | {"#attempts": f"Run {runs}"},
        f"jobs/{ship}": {"#progress": f"{boxes} jobs ended"},
        f"jobs/{shop.ids('jobs.approve')[0]}": {"#steps": "Send signal"},
        f"jobs/{shop.ids('jobs.embed')[0]}": {"#chunk": "3 jobs shared its last call"},
        f"jobs/{posts[1]}": {"#sequence": f"2 of {len(posts)} Whose turn #{posts[0]}"},
        f"jobs/{shop.ids('shop.resize')[0]}": {"#payload": '"width": 640 }, "id": "task-7"'},
    }


def save_shot(page, name):
    if folder := os.environ.get("QUEUETY_TEST_SHOTS"):
        page.screenshot(path=Path(folder, re.sub(r"\W+", "-", name) + ".png"), full_page=True)


def look_at_every_page(page, site, pages):
    flaws = {}
    for path, wanted in pages.items():
        page.set_viewport_size(DESKTOP)
        shows(page, path, wanted)
        save_shot(page, f"{site} desktop {path}")
        page.set_viewport_size(PHONE)
        save_shot(page, f"{site} phone {path}")
        is_too_wide = page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]
        controls = page.locator("a, button, input, select, textarea, summary")
        if found := controls.evaluate_all(TOO_SMALL)[:5] + ["too wide"] * is_too_wide:
            flaws[path] = found
    assert not flaws, "\n".join(map(str, flaws.items()))


def log_in(page):
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill("lovelace")
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_role("navigation", name="Pages")).to_be_visible()


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_every_page_agrees_with_the_database_and_fits_a_phone(browser, postgres_url, tmp_path):
    with busy_shop(tmp_path, postgres_url) as shop:
        pages = figures(shop)
        with serving(mounted(shop.app, "/ops")) as url, visiting(browser, url, "/ops/") as page:
            look_at_every_page(page, "mounted", pages)
            shows(page, "jobs?state=failed", {"#failures": "OSError"})
            expect(page.locator("#failures tr").first).to_be_in_viewport()
            page.get_by_text("Filters").click()
            page.get_by_label("Job name").fill("jobs.charge")
            save_shot(page, "mounted phone filters")
            page.get_by_role("button", name="Filter").click()
            expect(page.locator("#jobs tbody tr")).to_have_count(1)

        site = django_serving(tmp_path / "site", postgres_url)
        with site as url, visiting(browser, url, "/admin/queue/") as page:
            page.goto("./")
            log_in(page)
            look_at_every_page(page, "django", pages)

            page.goto("jobs/matching/retry?error_class=TimeoutError")
            shop.connection.execute("DELETE FROM django_session")
            timeouts = shop.count("error_class = 'TimeoutError' AND status = 'failed'")
            retry = page.get_by_role("button", name=f"Retry {timeouts} jobs")
            retry.click()
            log_in(page)
            retry.click()
            expect(page.locator(".notice")).to_have_text(f"Retried {timeouts} jobs.")
            assert shop.count("error_class = 'TimeoutError' AND status = 'failed'") == 0

            shows(page, "./", {"#count-failed": f"{shop.count(STATES['failed']):,}"})
            shop.connection.execute("UPDATE auth_user SET is_superuser = false")
            expect(page.get_by_role("alert")).to_contain_text("no longer allowed")
