"""A scratch RabbitMQ, started from Debian's package. Every port that it opens is on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.postgres import free_port, missing
from support.waiting import until

# Not the one on PATH: that wrapper switches to the system's own user, folders and settings.
SERVER = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
PASSWORD = "rabbit-secret-7"
MAX_MESSAGE_BYTES = 2**20

# These also reach the short-lived Erlang nodes that the server starts.
_ERLANG_FLAGS = "-start_epmd false +S 1:1 -kernel inet_dist_use_interface {127,0,0,1}"
_NODE = "queuety@localhost"


class RabbitmqServer:
    def __init__(self):
        if not (SERVER.exists() and shutil.which("epmd")):
            missing("No RabbitMQ: apt install rabbitmq-server.")
        self.folder = folder = Path(tempfile.mkdtemp(prefix="queuety-rabbitmq-"))
        self.port, self.process = free_port(), None
        self.url = f"amqp://queuety:{PASSWORD}@127.0.0.1:{self.port}/%2F"
        (folder / "plugins").write_text("[].\n")
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\n"
            "distribution.listener.interface = 127.0.0.1\n"
            f"max_message_size = {MAX_MESSAGE_BYTES}\n"
            f"default_user = queuety\ndefault_pass = {PASSWORD}\n"
        )
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "ERL_AFLAGS": _ERLANG_FLAGS,
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_ALLOW_INPUT": "1",  # The script then becomes the server, which we can kill.
            "RABBITMQ_NODENAME": _NODE,
            "RABBITMQ_CONF_ENV_FILE": f"{folder}/absent.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": f"{folder}/absent.config",
            "RABBITMQ_CONFIG_FILE": f"{folder}/rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": f"{folder}/plugins",
            "RABBITMQ_MNESIA_BASE": f"{folder}/data",
            "RABBITMQ_LOG_BASE": f"{folder}/logs",
        }
        self.epmd = self._spawn("epmd")
        try:
            until(lambda: _is_open(int(self._env["ERL_EPMD_PORT"])), what="epmd")
            self.start()
        except BaseException:
            self.close()
            raise

    def start(self):
        # Given its name here, the node takes any free port for clustering. Otherwise RabbitMQ
        # would first try out a fixed one, on every interface.
        self.process = self._spawn(SERVER, "-noinput", "-sname", _NODE)
        until(lambda: self.process.poll() is not None or _is_open(self.port), 90, "RabbitMQ")
        assert self.process.poll() is None, (self.folder / "output").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        for process in filter(None, (self.process, self.epmd)):
            process.kill()
            process.wait()
        shutil.rmtree(self.folder)

    def _spawn(self, *command):
        with (self.folder / "output").open("a") as output:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )


def _is_open(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
