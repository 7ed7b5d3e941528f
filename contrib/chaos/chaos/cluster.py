"""A PostgreSQL primary and its synchronous standby, each on a host of its own."""

import contextlib
import pwd
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg

from chaos.network import Host, Network
from support.postgres import binaries

_USER = "nobody"
"""PostgreSQL refuses to run as root."""
_STANDBY_SECONDS = 120


class Node:
    def __init__(self, host: Host) -> None:
        self.host = host
        self._folder = Path(tempfile.mkdtemp(prefix="queuety-pg-"))
        self._data = self._folder / "data"
        shutil.chown(self._folder, _USER)

    def create(self) -> None:
        self._run("initdb", "-U", "queuety", "-A", "trust", "-E", "UTF8", "--no-sync")
        with (self._data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\nhost replication all samenet trust\n")
        self._start()

    def follow(self, primary: "Node") -> None:
        shutil.rmtree(self._data, ignore_errors=True)
        source = ["-h", primary.host.address, "-U", "queuety"]
        self._run("pg_basebackup", *source, "-R", "--checkpoint=fast", "--no-sync")
        self._start()

    def promote(self) -> None:
        self._run("pg_ctl", "-w", "promote")

    def crash(self) -> None:
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def ask(self, statement: str) -> list[Any]:
        address = self.host.address
        with psycopg.connect(
            host=address, user="queuety", dbname="postgres", autocommit=True
        ) as db:
            cursor = db.execute(statement.encode())
            return cursor.fetchall() if cursor.description else []

    def close(self) -> None:
        with contextlib.suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self._folder)

    def _start(self) -> None:
        options = f"-h {self.host.address} -k {self._folder} -N 200 -c wal_keep_size=256MB"
        self._run("pg_ctl", "-w", "-l", str(self._folder / "log"), "-o", options, "start")

    def _run(self, program: str, *arguments: str) -> None:
        user = pwd.getpwnam(_USER)
        prefix = [*self.host.prefix, f"--setuid={user.pw_uid}", f"--setgid={user.pw_gid}"]
        command = [*prefix, binaries() / program, "-D", self._data, *arguments]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)


class Cluster:
    def __init__(self, network: Network) -> None:
        self.primary, self.standby = Node(network.add_host()), Node(network.add_host())
        self._failovers = 0
        hosts = "&".join(f"host={node.host.address}:5432" for node in (self.primary, self.standby))
        # The trial's lease is a fifth of the usual one, so it also waits less for a dead host.
        options = "target_session_attrs=read-write&connect_timeout=2"
        self.url = f"postgresql://queuety@/postgres?{hosts}&{options}"
        self.own_url = f"{self.url}&tcp_user_timeout=500&keepalives_idle=1&keepalives_interval=1"
        """For the application's own connections, which Queuety does not watch.

        A job that waits on one holds its thread, and that time would count as the worker's being
        slow to resume. So they give up quickly on a silent host, also while connecting.
        """

    def start(self) -> None:
        self.primary.create()
        self._attach_standby()

    @contextlib.contextmanager
    def failed_over(self) -> Iterator[None]:
        """Promote the standby. After the block, the old primary becomes the new standby.

        By turns, the primary's host vanishes from the network, or only its server crashes.
        """
        old, vanishes = self.primary, self._failovers % 2 == 0
        self._failovers += 1
        with old.host.partitioned() if vanishes else contextlib.nullcontext():
            if not vanishes:
                old.crash()
            self.standby.promote()
            self.primary, self.standby = self.standby, old
            yield
            if vanishes:
                old.crash()
        self._attach_standby()

    def close(self) -> None:
        self.standby.close()
        self.primary.close()

    def _attach_standby(self) -> None:
        # The copy is made before this setting, so once promoted it commits without a standby.
        self.standby.follow(self.primary)
        self.primary.ask("ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.primary.ask("SELECT pg_reload_conf()")
        self._wait_for("sync_state = 'sync'")
        ((position,),) = self.primary.ask("SELECT pg_current_wal_lsn()")
        self._wait_for(f"flush_lsn >= '{position}'")

    def _wait_for(self, condition: str) -> None:
        deadline = time.monotonic() + _STANDBY_SECONDS
        while not self.primary.ask(f"SELECT 1 FROM pg_stat_replication WHERE {condition}"):
            if time.monotonic() > deadline:
                raise TimeoutError(f"The standby did not reach {condition}.")
            time.sleep(0.05)
