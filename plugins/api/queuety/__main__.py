"""`python -m queuety` is the `queuety` command."""

import runpy

if __name__ == "__main__":
    runpy.run_module("queuety_core", run_name="__main__")
