"""The table of current results, which has one row for each kind of run."""

import os
import platform
import subprocess
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).resolve().parents[1] / "results.md"

_HEAD = """\
# Results of the chaos run

The latest [chaos run](README.md) of each kind, as `run.py --record` keeps it. A row holds for its
commit, with the jobs and checks that the run had there. The longest standstill is the longest time
in which a healthy worker had a free thread and ready jobs, and did nothing.

| Run | Command | Size | Commit | Machine | Time | Checks held | Forgeries caught \
| Longest standstill |
|---|---|---|---|---|---|---|---|---|
"""


class Row(NamedTuple):
    kind: str
    command: str
    size: str
    commit: str
    machine: str
    time: str
    checks: str
    forgeries: str
    standstill: str


def record(row: Row, file: Path = FILE) -> None:
    """Replace the row of that kind, and keep the others."""
    table = file.read_text().partition("---|\n")[2] if file.exists() else ""
    lines = [*table.splitlines(), f"| {' | '.join(row)} |"]
    rows = {line.split("|")[1].strip(): line for line in lines if line.startswith("|")}
    file.write_text(_HEAD + "".join(f"{rows[kind]}\n" for kind in sorted(rows)))


def commit() -> str:
    """An earlier run's row does not make the tree dirty."""
    changes = _git("status", "--porcelain", "--untracked-files=no", "--", ":/", f":!{FILE.name}")
    return (_git("rev-parse", "--short", "HEAD") or "unknown") + ("-dirty" if changes else "")


def machine() -> str:
    return f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def _git(*arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=FILE.parent, capture_output=True, text=True)
    return done.stdout.strip()
