"""A PostgreSQL server in a temporary folder, with default durability: fsync is on."""

import os
import pwd
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from harness.loopback import HOST, free_port


@contextmanager
def server() -> Iterator[str]:
    """Yield the server's URL, without a database name."""
    port, password = free_port(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="bench-postgres-") as name:
        folder = Path(name)
        (folder / "password").write_text(password)
        if os.geteuid() == 0:
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        login = ["--username=bench", "--pwfile=password", "--auth=scram-sha-256"]
        _run(folder, "initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        settings = f"-h {HOST} -p {port} -c unix_socket_directories= -c fsync=on"
        settings += " -c max_connections=600"  # Each of 100 workers may hold five.
        try:
            _run(folder, "pg_ctl", "start", "--wait", "--log=log", f"--options={settings}")
            yield f"postgresql://bench:{password}@{HOST}:{port}"
        finally:
            if (folder / "data" / "postmaster.pid").exists():
                _run(folder, "pg_ctl", "stop", "--wait", "--mode=immediate")


@contextmanager
def empty_database(server_url: str) -> Iterator[str]:
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as admin:
        admin.execute("CREATE DATABASE trial")
    try:
        yield f"{server_url}/trial"
    finally:
        with psycopg.connect(f"{server_url}/postgres", autocommit=True) as admin:
            admin.execute("DROP DATABASE trial WITH (FORCE)")


def _run(folder: Path, program: str, *arguments: str) -> None:
    # PostgreSQL refuses to run as root.
    nobody = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    result = subprocess.run(
        [_find(program), "--pgdata=data", *arguments],
        cwd=folder,
        user=nobody.pw_uid if nobody else None,
        group=nobody.pw_gid if nobody else None,
        extra_groups=[] if nobody else None,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    if result.returncode:
        log = (folder / "log").read_text() if (folder / "log").exists() else ""
        sys.exit(f"{program} failed:\n{result.stderr}{log[-2000:]}")


def _find(program: str) -> str:
    # Debian keeps the server's programs off PATH, in a folder per version.
    debian = Path("/usr/lib/postgresql").glob(f"*/bin/{program}")
    newest = max(debian, key=lambda path: float(path.parts[-3]), default=None)
    found = shutil.which(program) or newest
    if found is None:
        sys.exit(f"{program} was not found. Install PostgreSQL and put its bin folder on PATH.")
    return str(found)
