import re
from datetime import datetime, timedelta

import pytest

from queuety_core import Dispatchable, job
from support.dashboard import Add, Order, problems, text

TYPED = {
    "note": " keep  spaces ",
    "count": f" {2**70 + 1} ",
    "price": "0.10000000000000000001",
    "gift": "false",
    "size": "2",
    "speed": "fast",
    "due": "2030-01-31T09:00:00Z",
    "address": '{"street": "Main", "number": 7}',
    "coupon": "",
    "tags": "",
    "weight": "",
}


def push(web, options=(), **changes):
    payload = {f"payload.{name}": value for name, value in (TYPED | changes).items()}
    return web.post("/push", data={"job": "web.Order", **payload, **dict(options)})


def test_the_form_has_a_fitting_control_for_each_annotation(web):
    page = web.get("/push", params={"job": "web.Order"})
    controls = {name: tag for tag, name in re.findall(r'<(\w+) name="payload.(\w+)"', page.text)}
    assert list(controls) == list(Order.__annotations__)
    assert [name for name in controls if controls[name] == "select"] == ["gift", "size", "speed"]
    assert [name for name in controls if controls[name] == "textarea"] == [
        "note",
        "address",
        "coupon",
        "tags",
    ]


def test_typed_text_becomes_the_fields_exact_values(web, memory):
    assert "Pushed job 1, web.Order." in text(push(web))
    job = memory.get(1)
    assert job.queue == "orders"
    assert job.payload == {
        "note": " keep  spaces ",
        "count": 2**70 + 1,
        "price": "0.10000000000000000001",
        "gift": False,
        "size": 2,
        "speed": "fast",
        "due": "2030-01-31T09:00:00Z",
        "address": {"street": "Main", "number": 7},
        "coupon": None,
        "tags": None,
        "weight": 1.5,
    }


def test_line_breaks_are_kept_in_the_payload_and_in_a_refused_form(web, memory):
    assert ">\n\none\ntwo</textarea>" in push(web, note="\r\none\r\ntwo", count="x").text
    push(web, note="one\r\ntwo")
    assert memory.get(1).payload["note"] == "one\ntwo"


def test_the_fields_of_one_job_are_never_pushed_as_another(web, memory):
    page = push(web, {"fields_of": "web.Add", "queue": "later"})
    assert (problems(page).keys(), 'value="later"' in page.text) == ({"job"}, True)
    assert memory.jobs() == []


def test_a_push_that_a_unique_key_stops_says_so(web, memory):
    @job(name="web.once", unique=True)
    def once(): ...

    memory.push(Add(left=1))
    assert "Pushed job 2" in text(web.post("/push", data={"job": "web.once"}))
    again = text(web.post("/push", data={"job": "web.once"}))
    assert ("Job 2 holds the key" in again, "Pushed" in again) == (True, False)


def test_the_form_sets_the_queue_and_the_delay(web, memory):
    push(web, {"queue": "later", "delay": "5m"})
    job = memory.get(1)
    assert job.queue == "later"
    assert (job.available_at - job.created_at).total_seconds() == pytest.approx(300, abs=0.01)


def test_every_mistake_shows_beside_its_field_and_what_was_typed_stays(web, memory):
    page = push(
        web,
        {"delay": "-5", "queue": "q" * 300},
        note="",
        count='"><b>many',
        address='{"street": "Main"}',
        tags="[oops",
    )
    found = problems(page)
    assert page.status_code == 400
    assert found.keys() == {"note", "count", "address", "tags", "delay", "queue"}
    assert "needs a value" in found["note"]
    assert "integer" in found["count"]
    assert "number" in found["address"]
    assert "not valid JSON" in found["tags"]
    assert 'value="&#34;&gt;&lt;b&gt;many"' in page.text
    assert ">[oops</textarea>" in page.text
    assert memory.jobs() == []


def test_a_problem_of_the_whole_payload_shows_on_the_form(web):
    assert "max_payload_bytes" in problems(push(web, note="x" * 2**20))[""]


def test_a_jobs_own_check_of_its_fields_shows_on_the_form(web, memory):
    class Range(Dispatchable, name="web.Range"):
        low: int

        def __post_init__(self):
            raise ValueError("low is too high")

        def handle(self): ...

    page = web.post("/push", data={"job": "web.Range", "payload.low": "5"})
    assert "low is too high" in problems(page)[""]
    assert memory.jobs() == []


@pytest.mark.parametrize(("typed", "seconds"), [("90", 90), ("1.5h", 5400), ("PT2M", 120)])
def test_a_duration_is_typed_like_the_delay(web, memory, typed, seconds):
    @job(name=f"web.nap{seconds}")
    def nap(length: timedelta):
        return length.total_seconds()

    web.post("/push", data={"job": f"web.nap{seconds}", "payload.length": typed})
    assert memory.process_next().result == seconds


def test_digits_that_may_be_a_date_are_refused_in_every_field_and_filter(web, memory):
    @job(name="web.meet")
    def meet(start: datetime, length: timedelta):
        pass

    typed = dict.fromkeys(["payload.start", "payload.length", "delay"], "20300131")
    page = web.post("/push", data={"job": "web.meet"} | typed)
    assert (problems(page).keys(), memory.jobs()) == ({"start", "length", "delay"}, [])
    for path in ("/jobs", "/jobs/matching/delete", "/api/jobs"):
        refused = web.get(f"{path}?since=20240131")
        assert (refused.status_code, "could be seconds or a date" in refused.text) == (400, True)
