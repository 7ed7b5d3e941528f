"""How long `queuety --help` and `queuety stats` take, the interpreter's own start included."""

import subprocess
import sys
import time
from pathlib import Path

from harness.sides.base import Side
from harness.trial import Figures


def measure(side: Side) -> Figures:
    commands = {"ms": ["--help"], "stats, ms": ["--url", side.trial.url, "stats"]}
    for arguments in commands.values():
        _ms(arguments)  # The first run may have bytecode to compile.
    return {figure: _ms(arguments) for figure, arguments in commands.items()}


def _ms(arguments: list[str]) -> float:
    command = [str(Path(sys.executable).with_name("queuety")), *arguments]
    began = time.monotonic()
    subprocess.run(command, capture_output=True, timeout=30, check=True)
    return 1000 * (time.monotonic() - began)
