"""What an operator does, in a real browser. Any console error fails the test."""

import contextlib
import logging
import types

import pytest
from playwright.sync_api import expect
from starlette.responses import RedirectResponse

from queuety_core import Dispatchable, Queuety, RunTally
from queuety_durable import signal, step, wait_for
from queuety_events import emit
from queuety_flows import Batch, Chain
from queuety_history.recorder import Recorder
from queuety_schedule import schedules, set_schedule
from support.dashboard import Add, Echo, fail, mounted, proxied, serving


class Stepping(Dispatchable, name="web.Stepping"):
    label: str

    def handle(self):
        step(self.label, lambda: self.label)
        wait_for(self.label)


class Talking(Dispatchable, name="web.Talking"):
    words: str

    def handle(self):
        emit({"said": self.words})
        logging.getLogger("shop").warning("Said %s", self.words)


@pytest.fixture
def app(request):
    url = request.getfixturevalue(getattr(request, "param", "sqlite") + "_url")
    with Queuety(url, settings={"logs": {"store": True}}) as app:
        yield app


@pytest.fixture
def login():
    return types.SimpleNamespace(decision=True)


@pytest.fixture
def url(request, app, login):
    """The dashboard's server, or with the parameter "proxy" an nginx in front of it."""
    with contextlib.ExitStack() as servers:
        url = servers.enter_context(serving(mounted(app, "/ops", lambda _: login.decision)))
        yield servers.enter_context(proxied(url)) if getattr(request, "param", None) else url


@pytest.fixture
def errors():
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, url, errors):
    with browser.new_context(base_url=f"{url}/ops/") as tab:
        page = tab.new_page()
        page.set_default_timeout(60_000)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("request", lambda sent: sent.url.startswith(url) or errors.append(sent.url))
        yield page


def expect_counts(page, **counts):
    for state, count in counts.items():
        expect(page.locator(f"#count-{state}")).to_have_text(str(count))


@pytest.mark.parametrize(
    ("app", "url"),
    [("sqlite", None), pytest.param("postgres", "proxy", marks=pytest.mark.slow)],
    indirect=True,
)
def test_push_process_watch_retry_and_reset(page, app):
    page.goto("./")
    page.get_by_role("link", name="Push a job").click()
    page.get_by_label("Job type").select_option("web.Add")
    page.get_by_label("left").fill(str(2**70))
    page.get_by_role("button", name="Push").click()
    expect(page.get_by_role("status")).to_have_text("Pushed job 1, web.Add.")
    expect_counts(page, pending=1, done=0)

    page.get_by_role("button", name="Process next job").click()
    expect(page.locator("#ran")).to_contain_text(f'"sum": {2**70 + 1}')
    expect_counts(page, pending=0, done=1, failed=0)

    failed = [fail(app), fail(app)]
    expect_counts(page, failed=2)

    page.locator("#count-failed").click()
    retry = page.get_by_role("button", name="Retry")
    expect(retry).to_be_disabled()
    page.get_by_label(f"Select job {failed[0]}").check()
    retry.click()
    expect(page.get_by_role("status")).to_have_text("Retried 1 job.")
    assert [app.get(job).state for job in failed] == ["pending", "failed"]

    page.get_by_label("Select all").check()
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_role("button", name="Delete").click()

    page.get_by_role("link", name="Overview").click()
    expect_counts(page, pending=1, done=1, failed=1)
    page.get_by_role("link", name="Reset default").click()
    page.get_by_label("to confirm").fill("default")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text('Deleted 3 jobs from "default".')
    expect_counts(page, pending=0, done=0, failed=0)


@pytest.mark.slow
def test_the_keyboard_keeps_its_place_while_the_page_refreshes(page, app):
    app.push(Add(left=1), queue="mail")
    job = fail(app)
    page.goto("./")
    switch = page.get_by_role("switch", name="mail")
    switch.focus()

    app.push(Add(left=1), queue="earlier")
    expect(page.get_by_role("switch")).to_have_count(3)
    expect(switch).to_be_focused()
    page.keyboard.press("Space")
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    assert [queue.name for queue in app.queues() if queue.paused] == ["mail"]

    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type(f"{job}\n")
    page.locator("summary").press("Enter")
    app.retry(job)
    expect(page.locator("#why")).to_contain_text("pending")
    expect(page.get_by_text("Traceback")).to_be_hidden()


@pytest.mark.slow
def test_rows_can_be_walked_selected_and_opened_by_key(page, app):
    app.push_many([Add(left=n) for n in range(3)])
    page.goto("jobs")
    page.keyboard.type("jxjjxk")
    checked = page.locator("tbody :checked").evaluate_all("boxes => boxes.map(box => box.name)")
    assert checked == ["job-3", "job-1"]
    expect(page.get_by_text("2 selected")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("web.Add #2")

    page.goto("jobs?state=pending&name=web.Add")
    page.get_by_label("Select all").check()
    page.keyboard.press("Enter")
    page.get_by_label("Select job 3").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("web.Add #3")
    assert app.stats().pending == 3

    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page).to_have_url("jobs?state=pending&name=web.Add")


@pytest.mark.slow
def test_the_push_form_keeps_its_options_and_pushes_the_job_that_it_shows(page, app):
    page.goto("push?job=web.Stepping")
    page.get_by_role("combobox", name="Queue").fill("mail")
    page.get_by_label("Job type").select_option("web.Add")
    expect(page.get_by_label("left")).to_be_visible()
    expect(page.get_by_role("combobox", name="Queue")).to_have_value("mail")

    page.go_back()
    expect(page.get_by_label("Job type")).to_have_value("web.Stepping")
    page.locator('[name="payload.label"]').fill("one\ntwo")
    page.get_by_role("button", name="Push").click()
    expect(page.get_by_role("status")).to_have_text("Pushed job 1, web.Stepping.")
    assert app.get(1).payload == {"label": "one\ntwo"}


@pytest.mark.slow
@pytest.mark.parametrize(("app", "url"), [("postgres", "proxy")], indirect=True)
def test_a_signal_form_appears_by_itself_and_keeps_its_text_through_refreshes(page, app, errors):
    def refreshed():
        for _ in range(2):  # The second request follows the first one's update.
            page.wait_for_event("request", lambda sent: "queuety-live" in sent.headers)

    job = app.push(Stepping(label="go"))
    page.goto(f"jobs/{job}")
    app.process_next()
    field = page.get_by_label("Value of")
    field.fill("ye")
    signal(app, job, "other", 1)
    expect(page.locator("#steps")).to_contain_text("other")
    page.keyboard.type("s\n")

    expect(page.get_by_role("alert")).to_contain_text("not valid JSON")
    refreshed()
    expect(page).to_have_url(f"jobs/{job}")
    expect(page.get_by_role("alert")).to_contain_text("not valid JSON")
    expect(field).to_have_value("yes")
    field.fill('"yes"')
    field.press("Enter")
    expect(page.get_by_role("status")).to_have_text('Sent the signal "go".')
    errors[:] = [error for error in errors if "status of 400" not in error]


@pytest.mark.slow
@pytest.mark.parametrize("url", ["proxy"], indirect=True)
def test_the_live_button_tells_of_a_selection_and_of_an_ended_login(page, app, login, errors):
    page.goto("./")
    page.locator("#queues h2").select_text()
    expect(page.locator("#live")).to_have_text("Paused")
    app.push(Add(left=1), queue="mail")
    page.locator("#live").click()
    expect_counts(page, pending=1)
    expect(page.locator("#live")).to_have_text("Live")

    page.get_by_label("The queue to take").select_option("mail")
    app.push(Add(left=1), queue="earlier")
    expect_counts(page, pending=2)
    expect(page.get_by_label("The queue to take")).to_have_value("mail")

    login.decision = RedirectResponse("/login")
    expect(page.get_by_role("alert")).to_contain_text("Your login has ended")
    login.decision = False
    expect(page.get_by_role("alert")).to_contain_text("no longer allowed to see this page")
    page.close()
    errors[:] = [error for error in errors if "status of 403" not in error]


@pytest.mark.slow
@pytest.mark.parametrize(("app", "url"), [("sqlite", None), ("postgres", "proxy")], indirect=True)
def test_find_a_job_run_it_now_and_watch_its_events_and_log_arrive(page, app):
    job = app.push(Talking(words="order 4711"), delay=3600, group="acme")
    app.push(Talking(words="a\0b"), group="other")
    page.goto("./")
    page.get_by_label("Find jobs").fill("4711")
    page.keyboard.press("Enter")
    expect(page.locator("#matched")).to_contain_text("Matched by payload")
    page.get_by_role("link", name="web.Talking").click()
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_role("status")).to_have_text(f"Made job {job} ready to run.")

    expect(page.locator("#events")).to_be_hidden()
    assert job in {app.process_next().id for _ in range(2)}
    expect(page.locator("#events")).to_contain_text("order 4711")
    expect(page.locator("#logs")).to_contain_text("Said order 4711")

    page.get_by_role("link", name="Groups").click()
    expect(page.get_by_text("No group has work")).to_be_visible()
    app.push(Echo(), group="late")
    page.get_by_role("link", name="late").click()
    expect(page.locator("#jobs tbody tr")).to_have_count(1)

    set_schedule(app, "report/7", Echo(), every=3600)
    page.get_by_role("link", name="Schedules").click()
    page.get_by_role("button", name="Pause", exact=True).click()
    expect(page.get_by_role("button", name="Resume", exact=True)).to_be_visible()
    assert [entry.paused for entry in schedules(app)] == [True]


@pytest.mark.slow
def test_a_page_that_cannot_refresh_says_so_and_recovers(page, app, errors):
    page.goto("./")
    page.route("**/ops/", lambda request: request.abort())
    expect(page.get_by_role("alert")).to_contain_text("does not answer. This page is as of")
    page.unroute("**/ops/")
    app.push(Add(left=1))
    expect_counts(page, pending=1)
    expect(page.get_by_role("alert")).to_be_hidden()
    errors[:] = [error for error in errors if "ERR_FAILED" not in error]


@pytest.mark.parametrize(
    ("app", "url"),
    [("sqlite", None), ("postgres", "proxy")],
    indirect=True,
)
@pytest.mark.slow
def test_long_text_fits_a_phone_and_the_theme_is_remembered(page, app):
    long = "W" * 250
    fail(app, message=long, kind=long)
    app.push(Echo(value=long), queue=long, group=long)
    app.push(long)
    flow = Chain(Echo(), Batch([Echo()], name=long), name=long).dispatch(app=app)
    stepping = app.push(Stepping(label=long), queue="steps")
    app.process_next("steps")
    set_schedule(app, long[:100], Echo(), every=60)
    recorder = Recorder()
    recorder.add({long: RunTally([1], [0.1], 1)})
    recorder.store(app)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("./")
    page.get_by_label("light and dark").click()
    for control in page.locator(".top nav a, #queues a, #queues button").all():
        if box := control.bounding_box():
            assert box["x"] + box["width"] <= 360 - 12, control.text_content()

    own = ("./", "jobs", "jobs?state=failed", "jobs/1", "jobs/3", "workers", "push")
    own += ("jobs?state=pending", "jobs?q=1", "jobs/2", "groups", "history", "schedules")
    for path in (*own, "flows", f"flows/{flow}", "jobs/5", f"jobs/{stepping}"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        clipped = "cards => cards.filter(c => c.scrollWidth > c.clientWidth).map(c => c.id)"
        assert page.locator(".card").evaluate_all(clipped) == [], path
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
