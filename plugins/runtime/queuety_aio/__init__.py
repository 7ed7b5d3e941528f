"""`app.aio`: the app's methods for asyncio."""

from queuety_core import hookimpl

__all__: list[str] = []


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {"AsyncQueuety": "queuety_aio.methods:AsyncQueuety"}
