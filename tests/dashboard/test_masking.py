"""A secret is hidden however a text repeats it, and what is not secret can be read."""

import base64
import dataclasses
import html
import itertools
import json
import random
import re
from urllib.parse import quote, quote_plus

import pytest

from queuety_core import Queuety
from queuety_dashboard.masking import MASK, Masker
from support.dashboard import Echo, client_for, fail, text

ESCAPES = [
    str,
    quote,
    quote_plus,
    html.escape,
    lambda text: re.sub("%..", lambda byte: byte[0].lower(), quote(text, safe="")),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: repr(text.encode())[2:-1],
]


@pytest.fixture
def cleaner(memory):
    job = memory.get(memory.push(Echo()))
    return lambda payload: Masker().cleaner(dataclasses.replace(job, payload=payload))


def test_a_secret_is_hidden_under_any_two_escapes_and_its_surroundings_stay(cleaner):
    rng = random.Random(5)
    for _ in range(25):
        secret = "Hun" + "".join(rng.choices("aZ9 +/@&=\"'\\\n<é€😀%", k=8)) + "ter"
        clean = cleaner({"password": secret})
        for inner, outer in itertools.product(ESCAPES, repeat=2):
            error = f"at%20x {outer(inner(secret))} \\n end"
            assert clean(error) == f"at%20x {MASK} \\n end", (secret, error)


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_is_hidden_inside_base64(cleaner, user):
    header = base64.b64encode(f"{user}:hunter2hunter2".encode()).decode()
    assert len(cleaner({"password": "hunter2hunter2"})(header).replace(MASK, "")) <= 12


@pytest.mark.parametrize(
    "value",
    [
        "https://x.test/a?user=me&password=hunter2!&page=2",
        "Server=db;User Id=me;Password=my hunter2!;Timeout=5",
        "Driver={x};PWD={a;hunter2!}",
        "host=db password='my hunter2!' port=5",
        '{"user": "me", "credentials": {"word": "hunter2!"}}',
        'It answered {\\"api_key\\": \\"hunter2!\\"} and left',
        "[('Accept', 'x'), ('Cookie', 'hunter2!')]",
        "Authorization: Bearer hunter2.abc",
        [["Accept", "x"], ["Authorization", "Bearer hunter2!"]],
        [{"name": "X-Api-Key", "value": "hunter2!"}],
        ["psql", "--password", "hunter2!"],
    ],
    ids=str,
)
def test_a_secret_with_a_label_is_hidden_inside_any_value(value):
    masked = str(Masker().value({"request": value}))
    assert ("hunter2" in masked, MASK in masked) == (False, True)


def test_a_secret_inside_a_url_is_hidden_where_an_error_repeats_it_alone(cleaner):
    clean = cleaner({"url": "https://x.test/?token=hunter%402x&page=2"})
    assert clean("hunter@2x is wrong on page=2") == f"{MASK} is wrong on page=2"


def test_what_is_not_secret_can_be_read():
    keys = "tokens tokenizer next_page_token pageToken first-pass token_count secretary"
    value = dict.fromkeys(keys.split(), "words") | {
        "error": "invalid token: expired. Basic authentication failed",
        "code": "connect(password=self.password, token=token, max_tokens=5)",
        "url": "https://x.test/?page_token=abc&q=a",
        "fields": ["name", "password", "email"],
    }
    assert Masker().value(value) == value
    secret = [
        "token",
        "ACCESSTOKEN",
        "refresh_tokens",
        "csrfToken",
        "db_pass",
        "pass",
        "token_value",
    ]
    assert Masker().value(dict.fromkeys(secret, "x")) == dict.fromkeys(secret, MASK)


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


def test_a_text_that_holds_very_deep_json_is_still_shown():
    assert Masker().value("[" * 900 + "]" * 900) == "[" * 900 + "]" * 900


def test_a_masked_job_keeps_no_exact_copy_of_its_values(memory):
    job = memory.push(Echo(value={"password": "hunter2hunter2"}))
    record = memory.process_next()
    assert "hunter2" in record.stored_payload.text
    assert "hunter2" not in str(vars(Masker().job(record)))
    assert "stored_payload" not in client_for(memory).get(f"/api/jobs/{job}").json()
