"""PgBouncer in transaction mode, in front of a trial's PostgreSQL."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from harness.loopback import HOST, free_port, is_listening
from harness.processes import Family


@contextmanager
def pooled(url: str) -> Iterator[str]:
    """Yield a URL for the same database, through a pool of the default size, 20."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        sys.exit("pgbouncer was not found. Install it and put it on PATH.")
    server, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory(prefix="bench-pgbouncer-") as name:
        config, users = Path(name, "pgbouncer.ini"), Path(name, "users")
        users.write_text(f'"{server.username}" "{server.password}"\n')
        config.write_text(
            f"[databases]\n* = host={HOST} port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {users}\n"
            "pool_mode = transaction\nmax_client_conn = 1000\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root.
        for path in (name, config, users) if user else ():
            shutil.chown(path, "nobody")
        pooler = Family(subprocess.Popen([program, "--quiet", config], user=user))
        try:
            pooler.wait_until(lambda: is_listening(port), "PgBouncer to start")
            address = f"{server.username}:{server.password}@{HOST}:{port}"
            yield server._replace(netloc=address).geturl()
        finally:
            pooler.kill()
