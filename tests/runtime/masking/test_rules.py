"""A secret is hidden however a text labels or repeats it, and what is not secret can be read."""

import html
import json
import random
import re
import time
import timeit
import traceback
from urllib.parse import quote, quote_plus

import pytest

from queuety_masking import MASK
from queuety_masking.exceptions import masked_exception
from queuety_masking.masker import Masker

ESCAPES = [
    str,
    quote,
    quote_plus,
    html.escape,
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: repr(text.encode())[2:-1],
    lambda text: ascii(text)[1:-1],
    lambda text: json.dumps(text).replace("/", "\\/")[1:-1],
    lambda text: re.sub("%..", lambda code: code[0].lower(), quote_plus(text)),
    lambda text: repr(json.dumps(text).encode())[3:-2],
]


def cleaner(payload):
    return Masker().for_values(payload)


def test_a_secret_is_hidden_under_any_escape_and_its_surroundings_stay():
    rng = random.Random(5)
    for _ in range(100):
        secret = "Hun" + "".join(rng.choices("aZ9 +/@&=\"'\\\n<é€😀%", k=8)) + "ter"
        clean = cleaner({"password": secret})
        for escape in ESCAPES:
            assert clean(f"at%20x {escape(secret)} \\n end") == f"at%20x {MASK} \\n end"


def test_a_short_secret_is_hidden_only_where_it_stands_alone():
    assert cleaner({"pin": 4711})("4711 is wrong for 147110") == f"{MASK} is wrong for 147110"


def test_a_secret_is_hidden_where_a_value_repeats_it_as_a_key_or_a_number():
    clean = cleaner({"device_tokens": ["aaa-111", "bbb-222"], "card_number": 4111111111111111})
    value = {"aaa-111": "sent", "bbb-222": "gone", "paid_by": 4111111111111111, "count": 2}
    shown = {f"{MASK} (1)": "sent", f"{MASK} (2)": "gone", "paid_by": MASK, "count": 2}
    assert Masker().value(value, clean) == shown


def test_the_last_of_thousands_of_secrets_is_hidden():
    clean = cleaner([{"password": f"word-{number}-x"} for number in range(5000)])
    assert clean("not word-4999-x") == f"not {MASK}"


@pytest.mark.parametrize(
    "masked",
    [
        "login failed, password: * for ada",
        "Accept: x\r\nX-Api-Key: *\r\nHost: y",
        "Cookie: *\nHost: y",
        "db.password: *",
        "curl -H X-Api-Key:* -v",
        "user      =  ada\npassword  =  *\nport      =  5",
        '{"user" : "ada", "password" : "*"}',
        "['user' => 'ada', 'password' => '*']",
        "[password] => *\n[user] => ada",
        "<user>ada</user><password>*</password>",
        "<wsse:Password>*</wsse:Password>",
        "user[name]=ada&user[password]=*",
        "/login?user%5Bpassword%5D=*&next=1",
        "https://files.example.com/a.pdf?X-Amz-Signature=*&se=2030",
        "https://files.example.com/a.pdf?se=2030&sig=*",
        "redis://:*@cache:6379/0 is down",
        "amqp://me:*@mq/%2F",
        "Command 'psql --password * -h db' failed",
        "{'user': 'ada', 'api_key': '*'}",
    ],
)
@pytest.mark.parametrize("secret", ["hunter2", "swordfish", "a/b+c=", "x" * 900])
def test_a_labelled_secret_is_hidden_and_the_rest_stays(masked, secret):
    shown = masked.replace("*", MASK)
    assert Masker().text(masked.replace("*", secret)) == shown
    assert Masker().text(shown) == shown


def test_all_of_a_header_with_several_parts_is_hidden():
    text = "Set-Cookie: a=1; sid=abc\nAuthorization: Token abc\nAccept: x"
    assert Masker().text(text) == f"Set-Cookie: {MASK}\nAuthorization: {MASK}\nAccept: x"


@pytest.mark.parametrize(
    "text",
    [
        "jwt.exceptions.DecodeError: Not enough segments",
        "shop.AuthError: account locked",
        "InvalidToken: signature mismatch",
        "auth.example.com: timed out",
        "auth:8080 refused the lock reset_password:ada",
        "usage: login <password> [<host>]",
        "def log_in(password: str, token: bytes):",
        "postgresql://me@db:5432/shop and http://host:8080/@ada",
    ],
)
def test_a_sentence_without_a_secret_stays(text):
    assert Masker().text(text) == text


@pytest.mark.parametrize(
    "unit",
    [
        *("password=self.", "password=", "password: ", "token='\\", "://", "://a:", "://a:b/"),
        *("a", "=", "', '", "--", "--token ", "Bearer ", "pwd={", "pin=)", "%5B", "aaaaab"),
        *("<pwd>", "<pwd>a", ":", "= ", " "),
    ],
)
def test_hostile_text_takes_linear_time(unit):
    clean = cleaner({"password": "aaaaaa", "token": "a" * 500 + "c"})

    def seconds(size):
        text = "password@/: " + unit * (size // len(unit))
        # `timeit` turns off the garbage collector, whose pauses depend on other tests.
        return timeit.timeit(lambda: clean(text), timer=time.process_time, number=1)

    # Quadratic time would be 256 times as long.
    assert seconds(80_000) < 60 * seconds(5_000) + 0.05


def test_a_long_text_is_hidden_whole_if_there_are_too_many_secrets_to_look_for():
    clean = cleaner({"secrets": [f"word{number}x" for number in range(1000)]})
    assert clean("x" * 1_000_000) == MASK


def test_a_stand_in_has_the_exceptions_name_causes_members_and_notes():
    try:
        try:
            raise KeyError("?token=" + "abc" * 2)
        except KeyError as cause:
            cause.add_note("pwd=" + "abc" * 2)
            raise ExceptionGroup("both", [OSError("pin=" + "abc" * 2), ValueError()]) from cause
    except ExceptionGroup as error:
        shown = "".join(traceback.format_exception(masked_exception(error, Masker().text)))
        assert masked_exception(harmless := error.exceptions[1], Masker().text) is harmless
    assert "abcabc" not in shown
    for part in (f"KeyError: '?token={MASK}'", f"pwd={MASK}", f"OSError: pin={MASK}", "both"):
        assert part in shown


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


def test_a_secret_inside_a_url_is_hidden_where_an_error_repeats_it_alone():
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


def test_a_text_that_holds_very_deep_json_is_still_shown():
    assert Masker().value("[" * 900 + "]" * 900) == "[" * 900 + "]" * 900
