"""Secrets in the messages that come and go."""

import contextlib
import itertools
import json
import secrets
from unittest import mock

from pydantic import Secret, SecretStr

from queuety_bridge import Consumer, Message
from queuety_core import Query, Queuety, job
from queuety_sqs.entry import SqsEntry
from support.clocked import drain

TEXT = "hunter2-swordfish"
KEYS = {"encryption": {"keys": [secrets.token_hex(32)]}}


def test_a_published_secret_is_stored_encrypted_and_sent_as_it_is(shop, sqs):
    shop.configure(sqs.entry())
    with Queuety(config=shop.folder / "queuety.toml", settings=KEYS | {"imports": []}) as app:
        body = {"word": SecretStr(TEXT), "more": [Secret({"pin": 7})]}
        app.push(sqs.publisher, sqs.publishing(body))
        assert app.process_next().state == "done"
        assert TEXT not in repr(app.select(Query(), bodies=True))
    assert sqs.take() == [{"word": TEXT, "more": [{"pin": 7}]}]


def test_no_message_leaves_its_secret_in_the_database_and_a_bad_one_can_be_retried():
    got = []

    @job(name="bridged.log_in")
    def strict(word: SecretStr, tries: int):
        got.append(word.get_secret_value())

    bodies = [json.dumps({"word": TEXT, "tries": tries}).encode() for tries in (1, "many")]
    broker, entry = mock.Mock(), SqsEntry(queue_url="http://127.0.0.1/1/a", job="bridged.log_in")
    messages = [Message(str(n), body, n) for n, body in enumerate(bodies)]
    broker.receive.side_effect = itertools.chain([messages], itertools.repeat([]))
    with Queuety("memory://", settings=KEYS) as app:
        import queuety_bridge.jobs  # noqa: F401

        service = Consumer(app, entry, lambda: contextlib.nullcontext(broker)).service()
        list(itertools.islice(service.run(), 5))
        drain(app)
        [bad] = app.jobs(state="failed")
        assert (got, 'Field "tries"' in bad.error) == ([TEXT], True)
        assert TEXT not in repr([app.select(Query(), bodies=True), app.scan(""), bad])

        @job(name="bridged.log_in")
        def strict(word: SecretStr, tries: str):
            got.append(word.get_secret_value())

        app.retry(bad.id)
        drain(app)
    assert got == [TEXT] * 2
