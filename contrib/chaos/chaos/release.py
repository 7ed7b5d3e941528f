"""Installs version 0.1.0 from the repository's history, to run it beside today's code."""

import subprocess
import sys
import tempfile
from pathlib import Path

VERSION = "0.1.0"
_COMMIT = "c9cb053"


def install(target: Path) -> None:
    """Fill a folder that gives a process that version, if it is first on the process's path."""
    checkout = Path(__file__).parents[3]
    archive = subprocess.run(["git", "archive", _COMMIT], cwd=checkout, capture_output=True)
    if archive.returncode:
        sys.exit(f"The run needs a full clone, with commit {_COMMIT}: {archive.stderr.decode()}")
    with tempfile.TemporaryDirectory() as source:
        subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
        pip = [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "--target", str(target)]
        subprocess.run([*pip, source], check=True)
