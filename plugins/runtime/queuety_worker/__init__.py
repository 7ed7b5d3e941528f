"""The worker: a supervisor that runs no job, and the runner processes that it feeds."""

__all__: list[str] = []
