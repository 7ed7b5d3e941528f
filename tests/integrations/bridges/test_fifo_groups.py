"""The order of a FIFO queue's groups, both ways, and messages that must stay in SQS."""

import contextlib
import json

from queuety import DatabaseError, Queuety, job
from queuety_bridge import Consumer
from queuety_core import Transaction
from queuety_sqs.client import subscribe
from support.brokers import SqsQueue
from support.clocked import drain

ran = []


@job(name="fifo.apply", unique=True, backoff=600)
def apply(state: str):
    ran.append(state)
    if ran == ["opened"]:
        raise OSError()


@contextlib.contextmanager
def reading(tmp_path, queue):
    """Yield an app, and a function that lets its bridge take one poll's messages."""
    (config := tmp_path / "queuety.toml").write_text(queue.entry("fifo.apply"))
    with Queuety("memory://", config=config) as app:
        [entry] = app.settings.section("sqs")

        def read():
            steps = Consumer(app, entry, lambda: subscribe(entry)).service().run()
            next(steps), next(steps)
            steps.close()

        ran.clear()
        yield app, read


def test_each_groups_messages_run_in_their_order(tmp_path, moto_server):
    queue = SqsQueue(moto_server, ".fifo", FifoQueue="true")
    sent = [("7", "opened"), ("7", "frozen"), ("7", 0), ("7", "opened"), ("8", "other")]
    for n, (group, state) in enumerate(sent):
        options = {"MessageGroupId": group, "MessageDeduplicationId": str(n)}
        body = json.dumps({"state": state})
        queue.client.send_message(QueueUrl=queue.url, MessageBody=body, **options)
    with reading(tmp_path, queue) as (app, read):
        read()
        drain(app)
        assert ran == ["opened", "other"]
        app.run_now(app.jobs(name="fifo.apply")[-1].id)
        drain(app)
        assert ran[2:] == ["opened", "frozen", "opened"]
        assert app.jobs(state="failed")[0].payload["sequence"] == f"sqs:from:{queue.name}:7"


def test_a_groups_messages_are_sent_in_the_order_of_their_pushes(tmp_path, moto_server, sqs):
    queue = SqsQueue(moto_server, ".fifo", FifoQueue="true")
    with reading(tmp_path, queue) as (app, _):
        for n in range(3):
            app.push(queue.publisher, queue.publishing(n), priority=n)
        drain(app)
        assert queue.take() == [0, 1, 2]
        assert app.prepare(sqs.publisher, sqs.publishing(0) | {"group_id": "a"}).options == {}


def test_a_message_that_the_database_refuses_stays_until_it_fits(tmp_path, sqs, monkeypatch):
    insert = Transaction.insert

    def refusing(tx, jobs):
        if any(len(each.payload) > 2000 for each in jobs):
            raise DatabaseError("Large.")
        return insert(tx, jobs)

    sqs.client.set_queue_attributes(QueueUrl=sqs.url, Attributes={"VisibilityTimeout": "0"})
    sqs.send([json.dumps({"state": "x" * 3000})])
    with reading(tmp_path, sqs) as (app, read):
        with monkeypatch.context() as patch:
            patch.setattr(Transaction, "insert", refusing)
            read(), read()
        assert (sqs.count(), len(app.jobs())) == (1, 1)
        read()
        assert (sqs.count(), app.jobs()[0].payload) == (0, {"state": "x" * 3000})
