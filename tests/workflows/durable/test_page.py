from decimal import Decimal

from starlette.testclient import TestClient

from queuety_core import Fail, job
from queuety_dashboard import create_app
from queuety_durable import signal, sleep, step, steps_of, wait_for
from support.clocked import drain
from support.dashboard import link, problems, submit, text

SIGNAL = '"><b>go'


@job
def order():
    step("<b>charge</b>", lambda: {"id": "<b>ch_1", "api_key": "hunter2hunter2"}, undo=len)
    step("token", lambda: "hunter2hunter2")
    return wait_for(SIGNAL, 3600)


def client_of(app, verdict=True):
    site = create_app(app, authorize=lambda request: verdict)
    return TestClient(site, headers={"Origin": "http://testserver"})


def test_a_jobs_page_shows_its_steps_as_text_and_sends_the_signal_it_waits_for(clocked):
    job_id, client = order.dispatch(), client_of(clocked)
    assert 'id="steps"' not in client.get("/jobs/1").text
    drain(clocked)
    page = client.get("/jobs/1").text
    assert all(word in page for word in ("&lt;b&gt;charge", "&lt;b&gt;ch_1", "Send signal"))
    assert not any(word in page for word in ("<b>", "hunter2"))

    refused = client.post("/jobs/1/signal", data={"name": SIGNAL, "value": "yes"})
    assert (refused.status_code, "not valid JSON" in refused.text) == (400, True)
    assert client.post("/jobs/2/signal", data={"name": SIGNAL}).status_code == 404
    assert client.post("/jobs/1/signal", data={"name": SIGNAL, "value": "[1]"}).status_code == 200
    assert "Send signal" not in client.get("/jobs/1").text
    drain(clocked)
    assert clocked.get(job_id).result == [1]


def test_a_mistyped_signal_stays_in_its_field_and_an_empty_one_is_asked_about(clocked):
    job_id, client = order.dispatch(), client_of(clocked)
    drain(clocked)
    page = submit(client, client.get("/jobs/1"), "/signal", value="yes")
    assert ("double quotes" in problems(page)["value"], 'value="yes"' in page.text) == (True, True)

    question = submit(client, page, "/signal", value=" ")
    assert ("gets the value null" in text(question), clocked.process_next()) == (True, None)
    assert "Sent the signal" in text(submit(client, question, "/signal"))
    drain(clocked)
    assert clocked.get(job_id).state == "done"


def test_pages_and_the_api_show_plain_masked_json_whatever_the_values_types(clocked):
    @job
    def typed():
        step("price", lambda: {"net": Decimal("9.50"), "pair": (1, 2), "password": b"hunter2"})
        wait_for("go")
        step("socket", object)

    signal(clocked, typed.dispatch(), "go", {7: "seven", "token": "hunter2hunter2"})
    drain(clocked)
    client = client_of(clocked)
    steps = client.get("/api/jobs/1/steps").json()["steps"]
    assert [(s["state"], s["value"]) for s in steps] == [
        ("done", {"net": "9.50", "pair": [1, 2], "password": "••••••"}),
        ("done", {"7": "seven", "token": "••••••"}),
        ("unstored", None),
    ]
    shown = text(client.get("/jobs/1"), "steps")
    assert all(word in shown for word in ('"net": "9.50"', '"7": "seven"', "unstored"))
    assert not any(word in shown for word in ("marks", "hunter2"))


def test_any_value_can_be_read_whole(clocked):
    @job
    def report(password: str):
        step("first-pass", lambda: ["word " * 100, "the end"])
        step("long", lambda: ["word " * 1000, password, "the last word"])

    report.dispatch(password="hunter2hunter2")
    drain(clocked)
    page = (client := client_of(clocked)).get("/jobs/1")
    assert ("the end" in text(page, "steps"), "the last word" in page.text) == (True, False)
    whole = client.get(link(page, "5,037 characters"))
    assert '"••••••", "the last word"' in text(whole)
    assert client.get("/jobs/1/value?name=other").status_code == 404


def test_steps_keep_their_order_over_retries_and_owed_undos_are_marked(clocked):
    @job
    def booking():
        step("hotel", lambda: "h", undo=len)
        sleep("pause", 0)
        step("note", lambda: "n")
        step("flight", lambda: "f", undo=len)
        raise Fail("It is sold out.")

    job_id, client = booking.dispatch(), client_of(clocked)
    for _ in range(3):
        clocked.process_next()
        assert [s.name for s in steps_of(clocked, job_id)] == ["hotel", "pause", "note", "flight"]
        assert text(client.get("/jobs/1"), "steps").count("undo owed") == 2
        drain(clocked)
        shown = text(client.get("/jobs/1"), "steps")
        assert ("undo owed" in shown, "undo job ended" in shown) == (False, True)
        clocked.retry(job_id)


def test_a_reader_cannot_send_a_signal(clocked):
    order.dispatch()
    drain(clocked)
    client = client_of(clocked, "read")
    page = client.get("/jobs/1").text
    assert ('id="steps"' in page, "Send signal" in page) == (True, False)
    assert client.post("/jobs/1/signal", data={"name": SIGNAL}).status_code == 403
    assert clocked.process_next() is None


def test_a_cancelled_job_and_its_undo_job_lead_to_each_other(clocked):
    job_id, client = order.dispatch(), client_of(clocked)
    drain(clocked)
    clocked.cancel(job_id)
    page = client.get("/jobs/1").text
    assert ("Being undone by" in page, 'href="/jobs/2"' in page) == (True, True)
    assert "Send signal" not in page
    drain(clocked)
    page = client.get("/jobs/2").text
    assert (">undone<" in page, 'href="/jobs/1"' in page) == (True, True)
