"""Everything that is stored about a job can be reached from its page, or found by the top box."""

import logging
import re
import secrets

import pytest
from pydantic import SecretStr

from queuety_chunks import chunked
from queuety_core import Queuety, current, job
from queuety_durable import child, step
from queuety_events import emit
from queuety_flows import Batch
from support.clocked import drain
from support.dashboard import Add, Echo, fail, link, listed, submit, text


@pytest.fixture
def memory():
    settings = {"logs": {"store": True}, "encryption": {"keys": [secrets.token_hex(32)]}}
    with Queuety("memory://", settings=settings) as app:
        yield app


@job(name="web.chatty", max_attempts=105, backoff=0)
def chatty():
    if current().attempt < 105:
        raise OSError
    for number in range(210):
        logging.getLogger("shop").warning("line %d", number)
        emit(step(f"step {number}", int))


def test_links_lead_through_the_whole_of_each_long_list(web, memory):
    job = memory.push(chatty)
    drain(memory)
    last = web.get(f"/jobs/{job}")
    rows = {"logs": "log-", "events": "event-", "steps": "step-step%20", "attempts": "attempt-"}
    for panel, row in rows.items():
        page, count = last, 105 if panel == "attempts" else 210
        seen = set(re.findall(rf'id="{row}(\d+)"', page.text))
        while earlier := re.search(f'href="([^"]*#{panel})">Earlier', page.text):
            page = web.get(earlier[1])
            seen |= set(re.findall(rf'id="{row}(\d+)"', page.text))
        assert (len(seen), text(page, panel).endswith(f"of {count} Later Last")) == (count, True)

    odd = web.get(f"/jobs/{job}?logs=-5&events=x&steps=0&attempts={'9' * 30}")
    shown = [re.search(r"(\d+ to \d+) of", text(odd, panel))[1] for panel in rows]
    assert shown == ["1 to 200", "111 to 210", "1 to 200", "6 to 105"]


@job(name="web.twice", max_attempts=1)
def twice():
    logging.getLogger("shop").warning("trying")
    emit("long " * 200 + "the end")
    raise OSError


def test_an_event_is_whole_and_the_runs_around_a_retry_are_told_apart(web, memory):
    job = memory.push(twice)
    drain(memory)
    memory.retry(job)
    drain(memory)
    page = web.get(f"/jobs/{job}")
    assert text(page, "events").count("the end") == 2
    assert re.findall(r"Run (\d) error", text(page, "attempts")) == ["2", "1"]
    assert re.findall(r"(\d) warning trying", text(page, "logs")) == ["2", "1"]
    assert re.findall(r'(\d) (\d) "long', text(page, "events")) == [("2", "2"), ("1", "1")]


def test_a_list_shows_the_payload_of_a_failed_job_beside_its_error(web, memory):
    fail(memory, message="refused", kind="Order4711")
    row = text(web.get("/jobs?q=4711"), "jobs")
    assert 'Order4711: refused message: "refused", kind: "Order4711"' in row


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("order: 4711", ["number", "digits"]),
        ('"order": 4711,', ["number", "digits"]),
        ("order=4711", ["number", "digits", "address"]),
        ('order: "4711"', ["digits"]),
        ('order: 4711, shop: "Köln, Süd"', ["number"]),
        ("shop = Köln, Süd", ["number"]),
        ('value: {"order": 47110, "other": 4711}', ["longer"]),
        ("order: 471", []),
        ("password: hunter2hunter2", []),
    ],
)
def test_the_box_finds_fields_as_the_pages_print_them(web, memory, typed, found):
    values = {
        "number": {"order": 4711, "shop": "Köln, Süd"},
        "digits": [{"order": "4711", "password": "hunter2hunter2"}],
        "address": "/pay?order=4711",
        "longer": {"order": 47110, "other": 4711},
    }
    ids = {name: memory.push(Echo(value=value)) for name, value in values.items()}
    page = web.get("/jobs", params={"q": typed})
    assert sorted(listed(page)) == [ids[name] for name in found]
    if found:
        submit(web, web.get(link(page, "Delete all…")), "/delete")
        assert {job.id for job in memory.jobs()} == {ids[name] for name in ids.keys() - found}


@chunked(name="web.double", size=3)
def double(numbers: list[int]) -> list[int]:
    return [2 * number for number in numbers]


def test_a_job_lists_those_that_shared_its_call(web, memory):
    ids = [double.dispatch(number) for number in range(5)]
    assert 'id="chunk"' not in web.get(f"/jobs/{ids[1]}").text
    drain(memory)
    assert [listed(web.get(f"/jobs/{ids[n]}"), "chunk") for n in (1, 4)] == [ids[:3], ids[3:]]


def test_a_job_shows_its_place_in_its_sequence(web, memory):
    first, second, _ = [memory.push(Echo(), sequence="<b>7") for _ in range(3)]
    place = text(web.get(f"/jobs/{second}"), "sequence")
    assert place == f"Sequence Key <b>7 Place 2 of 3 Whose turn #{first}"
    memory.process_next()
    assert "1 of 2 Whose turn This job's" in text(web.get(f"/jobs/{second}"), "sequence")
    plain = web.get(f"/jobs/{first}").text
    assert not re.search('id="(sequence|chunk|encrypted)"|could not', plain)


@job(name="web.father")
def father():
    child("sums", Batch([Add(left=number) for number in range(4)]))


def test_a_waiting_parents_progress_is_on_its_page_and_in_the_lists(web, memory):
    parent = memory.push(father)
    for _ in range(2):
        memory.process_next()
    for path in (f"/jobs/{parent}", "/jobs", "/"):
        assert "25% 1 of 4 jobs ended" in text(web.get(path)), path


@job(name="web.pay")
def pay(order: int, cards: list[SecretStr]) -> SecretStr:
    return cards[0]


def test_encrypted_fields_are_named_as_such(web, memory):
    job = memory.push(pay, {"order": 7, "cards": [SecretStr("4111 1111")]})
    drain(memory)
    page = web.get(f"/jobs/{job}")
    assert text(page, "encrypted").endswith("payload.cards.0, result")
    assert ("<encrypted>" in text(page, "payload"), "4111" in text(page)) == (True, False)


def test_a_sequence_does_not_show_the_secret_that_its_key_is_made_from(web, memory):
    @job(sequence_by="api_key")
    def call(api_key: str): ...

    _, second = [memory.push(call.job("sk-123456789")) for _ in range(2)]
    page = web.get(f"/jobs/{second}")
    assert "Key •••••• Place 2 of 2" in text(page, "sequence")
    assert "sk-123456789" not in page.text + memory.why(second)
