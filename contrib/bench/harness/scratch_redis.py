"""A Redis server that either keeps nothing on disk, which is fastest, or syncs every write."""

import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from harness.loopback import HOST, free_port, is_listening
from harness.processes import running


@contextmanager
def empty_server(*, is_synced: bool) -> Iterator[str]:
    program = shutil.which("redis-server")
    if program is None:
        sys.exit("redis-server was not found. Install Redis, or leave its sides out of --sides.")
    port, password = free_port(), secrets.token_hex(16)
    command = [program, "--bind", HOST, "--port", str(port), "--requirepass", password]
    command += ["--save", "", "--appendonly", "yes" if is_synced else "no"]
    with (
        tempfile.TemporaryDirectory(prefix="bench-redis-") as folder,
        running([*command, "--appendfsync", "always"], cwd=folder) as redis,
    ):
        redis.wait_until(lambda: is_listening(port), "Redis to listen", seconds=30)
        yield f"redis://:{password}@{HOST}:{port}/0"
