"""Prepare the benchmark's virtual environment, then run the benchmark inside it."""

import os
import sys

from harness import environment, options


def main() -> None:
    chosen = options.parse()
    python = environment.prepare(chosen.venv, chosen.sides_in_use)
    variables = {**os.environ, "PYTHONPATH": str(environment.BENCH)}
    # pip compiled the peers. Without bytecode, the checkout alone would be compiled at every start.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    os.execve(python, [str(python), "-m", "harness", *sys.argv[1:]], variables)


if __name__ == "__main__":
    main()
