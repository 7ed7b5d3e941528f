"""Gives each run its journal, or its replay."""

from queuety_core import Fail, InvalidState, Run, as_name, current
from queuety_durable.cells import PLUGIN
from queuety_durable.journal import Journal
from queuety_durable.replay import Replay
from queuety_durable.step_context import is_inside, refuse_nesting


def journals(run: Run) -> dict[int, Journal | Replay]:
    """Make the part of a run that holds them, by job: an undo acts for another than its own."""
    return {}


def _journal_of(run: Run) -> Journal | Replay:
    known = run.part(journals)
    return known.get(run.id) or known.setdefault(run.id, Journal(run.id))


def journal_for(kind: str, name: str) -> Journal | Replay:
    """Return the running job's journal, having checked that it may use this name now."""
    try:
        run = current()
    except InvalidState:
        raise InvalidState(
            "step, sleep, wait_for and child work only inside a running job. Push the job, and "
            "run it with a worker or process_next()."
        ) from None
    if PLUGIN not in run.app.plugins.loaded:
        raise Fail('Steps need the plugin "durable". Take it out of disable_plugins.')
    if run.together:
        raise InvalidState(f"A {kind} is for one job, and this call does the work of several.")
    refuse_nesting()
    journal = _journal_of(run)
    journal.use(kind, as_name(name, f"A {kind}'s name"))
    return journal


def is_replaying() -> bool:
    """Whether the running job is repeating code between steps that an earlier run has passed."""
    run = current()
    if is_inside() or not (run.ran_before or run.id in run.part(journals)):
        return False
    journal = _journal_of(run)
    return isinstance(journal, Replay) or journal.is_replaying


def check_functions(name: str, function: object, undo: object) -> None:
    if not callable(function):
        raise Fail(
            f'The step "{name}" was given a {type(function).__name__} in place of a function. '
            "Write step(name, lambda: pay(order)), not step(name, pay(order))."
        )
    if undo is not None and not callable(undo):
        raise Fail(f'The undo of "{name}" must be a function that takes the step\'s value.')
