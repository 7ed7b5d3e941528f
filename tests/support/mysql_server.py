"""A scratch MySQL or MariaDB server, started from the installed programs."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pymysql

from support.postgres import free_port, missing
from support.waiting import until

KINDS = ("mariadb", "mysql")


def program_of(kind):
    """QUEUETY_TEST_MYSQLD names MySQL's server, since Debian's `mysqld` is MariaDB."""
    if kind == "mariadb":
        return shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    from_ci = Path(__file__).parents[2] / ".venv/ci/mysql/bin/mysqld"
    return shutil.which(os.environ.get("QUEUETY_TEST_MYSQLD") or from_ci)


class MysqlServer:
    """Has the server's own defaults, apart from `options`. `url` is of an empty database."""

    def __init__(self, kind, *options):
        self.kind, self.program = kind, program_of(kind)
        if not self.program and kind == "mariadb":
            missing("No MariaDB: apt install mariadb-server.")
        if not self.program:
            missing("No MySQL: set QUEUETY_TEST_MYSQLD to its mysqld, or run .ci/mysql.")
        self.options = options
        self.folder = Path(tempfile.mkdtemp(prefix=f"queuety-{kind}-"))
        self.port = free_port()
        # A server that starts deletes the temporary tables in its tmpdir, even those of another.
        self._common = ["--no-defaults", f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        self._common += ["--user=root"] * (os.geteuid() == 0)
        if kind == "mysql":
            install = [self.program, *self._common, "--initialize-insecure"]
        else:
            install = ["mariadb-install-db", *self._common, "--skip-test-db"]
            install.append("--auth-root-authentication-method=normal")
        subprocess.run(install, check=True, capture_output=True)
        self.start()
        self.url = self.create_database("queuety")

    def start(self):
        log = self.folder / "log"
        command = [self.program, *self._common, "--bind-address=127.0.0.1", f"--port={self.port}"]
        command += [f"--socket={self.folder}/socket", "--loose-mysqlx=OFF", *self.options]
        with log.open("w") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        until(
            lambda: "ready for connections" in log.read_text() or self.process.poll() is not None,
            timeout=90,
        )
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        """Kill the server, as a crash would."""
        self.process.kill()
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def connect(self, database=None, **options):
        place = {"host": "127.0.0.1", "port": self.port, "ssl_disabled": True}
        return pymysql.connect(**place, user="root", database=database, **options)

    def sql(self, statement, database=None):
        with self.connect(database, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def create_database(self, name=None):
        """Return the URL of a new, empty database."""
        name = name or f"queuety_test_{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name}")
        return f"{self.kind}://root@127.0.0.1:{self.port}/{name}"


def running(kind, *options):
    return contextlib.closing(MysqlServer(kind, *options))
