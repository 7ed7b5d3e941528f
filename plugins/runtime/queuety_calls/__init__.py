"""A job as a call: its options, its callbacks, its id and its result."""

from queuety_core import hookimpl

__all__: list[str] = []


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {
        "JobId": "queuety_calls.ids:JobId",
        "JobNotDone": "queuety_calls.results:JobNotDone",
        "Queuety.result": "queuety_calls.results:result",
        "JobFunction.options": "queuety_calls.options:FunctionWithOptions",
        "job.methods": "queuety_calls.methods:give_methods",
    }
