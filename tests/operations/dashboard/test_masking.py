"""The pages mask the values that are stored as they are."""

from queuety_core import Queuety
from queuety_dashboard import masker_of
from queuety_masking import MASK
from support.dashboard import Echo, client_for, fail, text


def test_the_unmask_setting_shows_a_key():
    with Queuety("memory://", settings={"dashboard": {"unmask": ["cookieFlavour"]}}) as app:
        app.push(Echo(value={"cookie_flavour": "oat", "cookie": "abc"}))
        shown = client_for(app).get("/api/jobs/1").json()["payload"]["value"]
    assert shown == {"cookie_flavour": "oat", "cookie": MASK}


def test_a_list_shows_the_length_of_a_long_text_and_hides_its_secrets_in_errors(web, memory):
    fail(memory, api_key="x" * 20_000 + "?password=hunter2!", message="hunter2! is wrong")
    memory.push(Echo(value="y" * 20_000))
    shown = text(web.get("/jobs"), "jobs")
    assert ('"(20,000 characters)"' in shown, f"{MASK} is wrong" in shown) == (True, True)


def test_a_masked_job_keeps_no_exact_copy_of_its_values(memory):
    job = memory.push(Echo(value={"password": "hunter2hunter2"}))
    record = memory.process_next()
    assert "hunter2" in record.stored_payload.text
    assert "hunter2" not in str(vars(masker_of(memory).job(record)))
    assert "stored_payload" not in client_for(memory).get(f"/api/jobs/{job}").json()
