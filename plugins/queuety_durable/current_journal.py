"""Gives each run its journal, or its replay."""

import weakref

from queuety_core import Fail, InvalidState, Run, as_name, current
from queuety_durable.journal import Journal
from queuety_durable.replay import Replay
from queuety_durable.step_context import refuse_nesting

journals: "weakref.WeakKeyDictionary[Run, Journal | Replay]" = weakref.WeakKeyDictionary()


def journal_for(kind: str, name: str) -> Journal | Replay:
    """Return the running job's journal, having checked that it may use this name now."""
    try:
        run = current()
    except InvalidState:
        raise InvalidState(
            "step, sleep and wait_for work only inside a running job. Push the job, and run it "
            "with a worker or process_next()."
        ) from None
    if "durable" in run.app.settings.disable_plugins:
        raise Fail('Steps need the plugin "durable". Take it out of disable_plugins.')
    refuse_nesting()
    journal = journals.get(run) or journals.setdefault(run, Journal(run.id))
    journal.use(kind, as_name(name, f"A {kind}'s name"))
    return journal


def check_functions(name: str, function: object, undo: object) -> None:
    if not callable(function):
        raise Fail(
            f'The step "{name}" was given a {type(function).__name__} in place of a function. '
            "Write step(name, lambda: pay(order)), not step(name, pay(order))."
        )
    if undo is not None and not callable(undo):
        raise Fail(f'The undo of "{name}" must be a function that takes the step\'s value.')
