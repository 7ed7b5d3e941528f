"""A job as a call: its options, its callbacks, its id and its result."""

from typing import TYPE_CHECKING

from queuety_core import hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_calls.waits import note_wait, until_ended, until_job_ended

__all__ = ["note_wait", "until_ended", "until_job_ended"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, {".waits": __all__})


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {
        "JobId": "queuety_calls.ids:JobId",
        "JobNotDone": "queuety_calls.results:JobNotDone",
        "Queuety.result": "queuety_calls.results:result",
        "Queuety.wait": "queuety_calls.waits:wait",
        "JobFunction.options": "queuety_calls.options:FunctionWithOptions",
        "job.methods": "queuety_calls.methods:give_methods",
    }
