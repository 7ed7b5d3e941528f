"""A new queue on RabbitMQ or on moto's SQS, behind the same few methods."""

import contextlib
import json
import logging
import uuid
from urllib.parse import urlsplit

import boto3
import pika

from support.postgres import free_port
from support.proxy import Proxy

AWS_SECRET, AWS_TOKEN = "made-up-secret-7", "made-up-token-7"


def toml_entry(section, **keys):
    return f"[[{section}]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items() if v)


def aws_variables(folder):
    """Keys that only moto accepts, and no way for boto3 to find real ones."""
    return {
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": AWS_SECRET,
        "AWS_SESSION_TOKEN": AWS_TOKEN,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": f"{folder}/absent",
        "AWS_SHARED_CREDENTIALS_FILE": f"{folder}/absent",
        "no_proxy": "127.0.0.1",
    }


@contextlib.contextmanager
def broken_at(server, text, how):
    """Yield a proxy for the server, and its port. It breaks the first connection to send `text`."""
    with contextlib.closing(Proxy(f"tcp://127.0.0.1:{server.port}")) as proxy:
        proxy.break_next(text, how)
        yield proxy, urlsplit(proxy.url).port


class MotoServer:
    """Its messages are in this process's memory, so they outlast `kill`, as Amazon's would."""

    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        from moto.server import ThreadedMotoServer

        self._server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self._server.start()

    def kill(self):
        self._server.stop()

    close = kill


class SqsQueue:
    acknowledgement = "DeleteMessageBatch"
    publisher = "queuety_sqs.Publish"

    def __init__(self, server, suffix="", **attributes):
        self.server, self.name = server, uuid.uuid4().hex + suffix
        self.client = boto3.Session().client("sqs", "us-east-1", endpoint_url=server.url)
        attributes["VisibilityTimeout"] = "3"
        self.url = self.client.create_queue(QueueName=self.name, Attributes=attributes)["QueueUrl"]

    def entry(self, job=None, port=None):
        endpoint = f"http://127.0.0.1:{port or self.server.port}"
        keys = {"endpoint_url": endpoint, "region": "us-east-1", "wait": 1, "job": job}
        return toml_entry("sqs", queue_url=self.url, **keys)

    def publishing(self, body):
        return {"queue_url": self.url, "body": body}

    def send(self, bodies):
        for start in range(0, len(bodies), 10):
            batch = enumerate(bodies[start : start + 10])
            entries = [{"Id": str(n), "MessageBody": body} for n, body in batch]
            self.client.send_message_batch(QueueUrl=self.url, Entries=entries)

    def take(self):
        """Return the bodies of the waiting messages."""
        found = self.client.receive_message(QueueUrl=self.url, MaxNumberOfMessages=10)
        return [json.loads(message["Body"]) for message in found.get("Messages", [])]

    def count(self):
        """Count the messages that wait, and those that were delivered but not acknowledged."""
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        found = self.client.get_queue_attributes(QueueUrl=self.url, AttributeNames=names)
        return sum(map(int, found["Attributes"].values()))

    def delete(self):
        self.client.delete_queue(QueueUrl=self.url)


class RabbitmqQueue:
    acknowledgement = "\0\x3c\0\x50"  # The class and method numbers of basic.ack.
    publisher = "queuety_rabbitmq.Publish"

    def __init__(self, server, kind="classic"):
        self.server, self.name, self._kind = server, uuid.uuid4().hex, kind
        self.declare()

    def declare(self):
        with self.channel() as channel:
            channel.queue_declare(self.name, durable=True, arguments={"x-queue-type": self._kind})

    @contextlib.contextmanager
    def channel(self):
        with pika.BlockingConnection(pika.URLParameters(self.server.url)) as connection:
            yield connection.channel()

    def entry(self, job=None, port=None):
        url = self.server.url.replace(f":{self.server.port}/", f":{port or self.server.port}/")
        return toml_entry("rabbitmq", url=url, queue=job and self.name, job=job)

    def publishing(self, body):
        return {"routing_key": self.name, "body": body}

    def send(self, bodies, new_id=lambda: uuid.uuid4().hex):
        with self.channel() as channel:
            channel.confirm_delivery()
            for body in bodies:
                properties = pika.BasicProperties(delivery_mode=2, message_id=new_id())
                channel.basic_publish("", self.name, body, properties)

    def take(self):
        with self.channel() as channel:
            bodies = iter(lambda: channel.basic_get(self.name, auto_ack=True)[2], None)
            return [json.loads(body) for body in bodies]

    def count(self):
        """Count the messages that wait. Unacknowledged ones do once their consumer has gone."""
        with self.channel() as channel:
            return channel.queue_declare(self.name, passive=True).method.message_count

    def delete(self):
        with self.channel() as channel:
            channel.queue_delete(self.name)
