"""`manage.py queuety COMMAND`."""

import argparse
import contextlib
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from queuety_core import run_command

_NAME = "manage.py queuety"


class Command(BaseCommand):
    help = "Runs a Queuety command, such as work, stats or jobs."
    requires_system_checks = ()  # They import the project's URLs, which a supervisor must not.

    def run_from_argv(self, argv: list[str]) -> None:
        # Django has acted on these two by now, and every other option is Queuety's.
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--settings")
        parser.add_argument("--pythonpath")
        run_command(parser.parse_known_args(argv[2:])[1], name=_NAME)

    def print_help(self, prog_name: str, subcommand: str) -> None:
        run_command(["--help"], name=_NAME)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("args", nargs=argparse.REMAINDER)

    def handle(self, *args: str, **options: Any) -> None:
        """Serve `call_command`, whose caller expects a return or a `CommandError`."""
        with contextlib.ExitStack() as stack:
            if output := options.get("stdout"):
                stack.enter_context(contextlib.redirect_stdout(output))
            if errors := options.get("stderr"):
                stack.enter_context(contextlib.redirect_stderr(errors))
            try:
                run_command(args, name=_NAME)
            except SystemExit as exit:
                if status := exit.code:
                    problem = f"{_NAME} ended with status {status}."
                    raise CommandError(problem, returncode=int(status)) from None
