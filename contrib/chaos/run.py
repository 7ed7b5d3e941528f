"""Run jobs while breaking workers and the database, then check Queuety's promises."""

import argparse
import shutil
import signal
import sys
from pathlib import Path
from typing import get_args

# The scratch servers are the test suite's.
sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

import pytest
from chaos import namespaces, results
from chaos.plan import LEAST_JOBS, FaultKind, Plan
from chaos.servers import DATABASES
from chaos.trial import run_trial


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="chooses the jobs and the faults")
    add("--jobs", type=count, help="default 100000, or 5000 with --short")
    add("--faults", type=count, help="default 200, or 20 with --short")
    add("--database", choices=DATABASES, nargs="+", help="default: sqlite and postgres")
    add("--hosts", action="store_true", help="PostgreSQL and workers on many hosts")
    # With these two, no plan can run out of faults.
    optional = sorted({*get_args(FaultKind)} - {"kill runner", "worker-killing job"})
    add("--without", choices=optional, nargs="+", default=[], metavar="FAULT", help="leave it out")
    add("--short", action="store_true", help="the size for CI")
    add("--record", action="store_true", help="replace this kind of run's row in results.md")
    add("--keep", action="store_true", help="keep the journals and logs of a good run too")
    options = parser.parse_args()
    jobs, faults = (5_000, 20) if options.short else (100_000, 200)
    options.jobs = jobs if options.jobs is None else options.jobs
    options.faults = faults if options.faults is None else options.faults
    if options.jobs < LEAST_JOBS:
        parser.error(f"--jobs must be at least {LEAST_JOBS}, so that every kind of job takes part")
    if options.hosts and options.database not in (None, ["postgres"]):
        parser.error("--hosts works only with PostgreSQL")
    options.database = options.database or (["postgres"] if options.hosts else DATABASES[:2])
    return options


def main() -> int:
    options = read_options()
    is_private = namespaces.enter(with_network=options.hosts)
    if options.hosts and not (is_private and shutil.which("ip")):
        sys.exit("--hosts needs Linux, iproute2, and the right to make namespaces, as root has.")
    if not is_private:
        print("The run may not mount a disk of its own, so it will not fill one.")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    size, without = (options.jobs, options.faults), tuple(options.without)
    plans = [
        Plan(database, options.seed, *size, options.hosts, is_private, without)
        for database in options.database
    ]
    reports, commit = [], results.commit() if options.record else ""
    for plan in plans:
        reports.append(run_trial(plan, keep=options.keep))
        if options.record:
            results.record(reports[-1].as_row(commit))
    return 0 if all(report.passed for report in reports) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        sys.exit(str(missing))  # That is how the test suite says that a server is not installed.
