"""A MySQL or MariaDB server with its default settings, which sync every commit."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.loopback import HOST, free_port
from harness.processes import running


@contextmanager
def server(kind: str) -> Iterator[str]:
    program, port, password = _program(kind), free_port(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix=f"bench-{kind}-") as folder:
        common = ["--no-defaults", f"--datadir={folder}/data"]
        common += ["--user=root"] * (os.geteuid() == 0)
        if kind == "mysql":
            install = [program, *common, "--initialize-insecure"]
        else:
            install = ["mariadb-install-db", *common, "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True, timeout=300)
        init, log = Path(folder, "init.sql"), Path(folder, "log.err")
        init.write_text(f"ALTER USER root@localhost IDENTIFIED BY '{password}';\n")
        log.touch()
        place = [f"--bind-address={HOST}", f"--port={port}", f"--socket={folder}/socket"]
        files = [f"--init-file={init}", f"--log-error={log}"]
        with running([program, *common, *place, *files, "--loose-mysqlx=OFF"]) as family:
            family.wait_until(
                lambda: "ready for connections" in log.read_text(), f"{kind} to start", seconds=90
            )
            yield f"{kind}://root:{password}@{HOST}:{port}/"


@contextmanager
def empty_database(server_url: str) -> Iterator[str]:
    name = f"bench_{secrets.token_hex(4)}"
    with closing(connect(server_url)) as admin:
        admin.query(f"CREATE DATABASE {name}")
        yield server_url + name
        admin.query(f"DROP DATABASE {name}")


def connect(url: str) -> Any:
    import pymysql  # Other sides do without it.

    parts = urlsplit(url)
    return pymysql.connect(
        host=HOST,
        port=parts.port or 0,
        user="root",
        password=parts.password or "",
        database=parts.path[1:] or None,
        autocommit=True,
        # Lets a recursive query fill a table. Each server runs only its own kind of comment.
        init_command="SET /*!80000 cte_max_recursion_depth */ /*M! max_recursive_iterations */ "
        "= 1000000",
    )


def _program(kind: str) -> str:
    if kind == "mariadb":
        found = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    else:  # Debian's `mysqld` is MariaDB.
        found = shutil.which(os.environ.get("BENCH_MYSQLD", "mysqld"))
        found = None if found and "mariadb" in Path(found).resolve().name else found
    if found is None:
        advice = "Set BENCH_MYSQLD to MySQL's mysqld" if kind == "mysql" else "Install it"
        sys.exit(f"{kind} was not found. {advice}, or leave queuety-{kind} out of --sides.")
    return found
