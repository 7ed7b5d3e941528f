"""The publishing jobs, as an outbox."""

import socket
import types
from decimal import Decimal

import boto3
import pytest
import sqlalchemy as sa

from queuety_core import Queuety
from support.brokers import SqsQueue, broken_at, toml_entry
from support.rabbitmq import MAX_MESSAGE_BYTES
from support.waiting import until


def configured(shop, entries):
    shop.configure(entries)
    return Queuety(config=shop.folder / "queuety.toml", settings={"imports": []})


def test_a_message_is_sent_only_if_its_transaction_commits(shop, queue):
    engine = sa.create_engine(shop.url, poolclass=sa.NullPool)
    with configured(shop, queue.entry()) as app, engine.connect() as connection:
        app.stats()
        for body, end in [("lost", connection.rollback), ({"é": [1, None]}, connection.commit)]:
            app.push(queue.publisher, queue.publishing(body), connection=connection)
            end()
    shop.burst()
    assert queue.take() == [{"é": [1, None]}]


@pytest.mark.slow
def test_a_message_that_was_sent_twice_makes_one_job_at_the_other_end(shop, queue):
    with broken_at(queue.server, "number", "lose the reply") as (_, port):
        shop.configure(queue.entry(port=port))
        twice = shop.app.push(queue.publisher, queue.publishing({"number": 1}))
        worker = shop.work()
        assert shop.wait(twice).attempts == 2
        shop.wait(shop.app.push(queue.publisher, queue.publishing({"number": 1})))
        worker.stop()
    assert queue.count() == 3

    shop.configure(queue.entry("jobs.Order"))
    worker = shop.work()
    until(lambda: queue.count() == 0 and len(shop.events("ran")) >= 2)
    worker.stop()
    assert (queue.count(), len(shop.app.jobs(name="jobs.Order"))) == (0, 2)


@pytest.mark.slow
def test_a_silent_broker_costs_one_timeout_however_many_messages_wait(shop, queue):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        shop.configure(queue.entry(port=silent.getsockname()[1]))
        ids = [shop.app.push(queue.publisher, queue.publishing(n)) for n in range(30)]
        order = shop.push("Order", {"number": 1})
        shop.burst()
    assert shop.app.get(order).state == "done"
    jobs = shop.app.jobs(ids=ids)
    assert {job.state for job in jobs} == {"pending"} and sum(job.attempts for job in jobs) == 1
    assert "did not answer" in shop.app.why(ids[-1])


def test_a_client_that_is_slow_to_build_is_no_silent_broker(shop, sqs, monkeypatch):
    sessions, build = [], boto3.Session
    monkeypatch.setattr(boto3, "Session", lambda **kwargs: sessions.append(1) or build(**kwargs))
    clock = types.SimpleNamespace(monotonic=lambda: 10.0 * len(sessions))
    monkeypatch.setattr("queuety_bridge.publishing.time", clock)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("BOTO_CONFIG", str(shop.folder / "absent"))
    with configured(shop, sqs.entry()) as app:
        for number in range(2):
            app.push(sqs.publisher, sqs.publishing(number), max_attempts=1)
            assert "Unable to locate credentials" in str(app.process_next().error)


def test_a_fifo_queue_gets_a_group_and_drops_a_repeat(shop, moto_server):
    queue = SqsQueue(moto_server, ".fifo", FifoQueue="true")
    with configured(shop, queue.entry()) as app:
        for options in [{"message_id": "a"}, {"message_id": "a"}, {"group_id": "tenant"}]:
            app.push(queue.publisher, queue.publishing(options) | options)
            assert app.process_next().state == "done"
    assert sorted(queue.take(), key=str) == [{"group_id": "tenant"}, {"message_id": "a"}]


@pytest.mark.slow
def test_credentials_that_were_missing_are_looked_for_again(shop, sqs, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("BOTO_CONFIG", str(shop.folder / "absent"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file := shop.folder / "credentials"))
    shop.configure(sqs.entry())
    job = shop.app.push(sqs.publisher, sqs.publishing(1))
    shop.work()
    assert "Unable to locate credentials" in until(lambda: shop.app.get(job).error)

    file.write_text("[default]\naws_access_key_id = made-up\naws_secret_access_key = made-up\n")
    assert shop.wait(job).state == "done"
    assert sqs.take() == [1]


def test_a_queue_that_is_not_configured_is_not_called(shop, sqs, moto_server):
    other = SqsQueue(moto_server)
    with configured(shop, sqs.entry()) as app:
        app.push(other.publisher, other.publishing(1))
        job = app.process_next()
    assert job.state == "failed" and "No [[sqs]] entry" in job.error and other.count() == 0


@pytest.mark.slow
def test_a_message_that_no_queue_takes_is_tried_again(shop, rabbitmq):
    publishing = {"exchange": "amq.topic", "routing_key": "order.paid", "body": 1, "broker": "main"}
    with configured(shop, toml_entry("rabbitmq", url=rabbitmq.server.url, name="main")) as app:
        app.push(rabbitmq.publisher, publishing)
        job = app.process_next()
        assert job.state == "pending" and 'no queue for "order.paid"' in job.error
        with rabbitmq.channel() as channel:
            channel.queue_bind(rabbitmq.name, "amq.topic", "order.*")
        assert until(app.process_next).state == "done"
    assert rabbitmq.take() == [1]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "several urls"),
        ({"broker": "mian"}, 'Did you mean "main"?'),
        ({"broker": "main", "exchange": "é" * 128}, "255 bytes for exchange"),
    ],
)
def test_a_message_that_can_never_be_sent_fails_at_once(shop, options, problem):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"amqp://127.0.0.1:{closed.getsockname()[1]}"
        entries = [toml_entry("rabbitmq", url=f"{url}/{name}", name=name) for name in ("main", "b")]
        with configured(shop, "".join(entries)) as app:
            app.push("queuety_rabbitmq.Publish", {"routing_key": "a", "body": 1} | options)
            job = app.process_next()
    assert job.state == "failed" and problem in job.error


def test_text_is_not_escaped_past_the_limit_and_what_is_over_it_fails_at_once(shop, moto_server):
    queue, fits = SqsQueue(moto_server, MaximumMessageSize="2048"), "é" * 900 + "\uffff"
    with configured(shop, queue.entry()) as app:
        for body in ([fits, Decimal("1.10")], "x" * 3000, float("nan")):
            app.push(queue.publisher, queue.publishing(body))
        jobs = [app.process_next() for _ in range(3)]
    assert [job.state for job in jobs] == ["done", "failed", "failed"]
    assert "refuses this message" in jobs[1].error and "as JSON" in jobs[2].error
    assert queue.take() == [[fits, "1.10"]]


@pytest.mark.slow
def test_a_message_over_rabbitmqs_limit_fails_at_once(shop, rabbitmq):
    shop.configure(rabbitmq.entry(), top=f"max_payload_bytes = {2 * MAX_MESSAGE_BYTES}")
    with Queuety(config=shop.folder / "queuety.toml", settings={"imports": []}) as app:
        app.push(rabbitmq.publisher, rabbitmq.publishing("x" * MAX_MESSAGE_BYTES))
        job = app.process_next()
    assert job.state == "failed" and "PRECONDITION_FAILED" in job.error
