"""A scratch Redis or Valkey server, started from the installed program."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import redis

from support.postgres import free_port, missing
from support.waiting import until

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


class RedisServer:
    """Keeps a log that it never syncs, unless `options` say so.

    QUEUETY_TEST_REDIS names the program.
    """

    def __init__(self, *options):
        name = os.environ.get("QUEUETY_TEST_REDIS", "redis-server")
        self.program = shutil.which(name)
        if not self.program:
            missing(f"No {name}: apt install redis-server, or put it on the PATH.")
        self.options = options
        self.folder = Path(tempfile.mkdtemp(prefix="queuety-redis-"))
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, decode_responses=True, protocol=2)
        self.start()

    def start(self):
        log = self.folder / "log"
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        command += ["--appendonly", "yes", "--appendfsync", "no"]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*command, *map(str, self.options)], cwd=self.folder, stdout=output, stderr=output
            )
        until(lambda: "Ready to accept" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        """Kill the server, as a crash would."""
        self.process.kill()
        self.process.wait()

    def close(self):
        self.client.close()
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)  # A child that was saving may outlive it.


def running(*options):
    return contextlib.closing(RedisServer(*options))
