"""`function.options(...)`, and the job objects that it makes."""

from typing import Any

from queuety_core import JobFunction, WithOptions, ambient_app


class JobWithOptions(WithOptions):
    """Stands for its job, whose fields and `handle` it has."""

    def dispatch(self, **options: Any) -> int:
        return ambient_app().push(self._job, **self._options | options)

    async def dispatch_async(self, **options: Any) -> int:
        return await ambient_app().aio.push(self._job, **self._options | options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._job, name)


class FunctionWithOptions:
    """Makes and pushes a function's jobs as the function does, with options of the push."""

    def __init__(self, function: JobFunction[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = {name: value for name, value in options.items() if value is not None}

    def options(self, **options: Any) -> "FunctionWithOptions":
        return FunctionWithOptions(self._function, self._options | options)

    def job(self, /, *args: Any, **kwargs: Any) -> JobWithOptions:
        return JobWithOptions(self._function.job(*args, **kwargs), self._options)

    def dispatch(self, /, *args: Any, **kwargs: Any) -> int:
        return self.job(*args, **kwargs).dispatch()

    async def dispatch_async(self, /, *args: Any, **kwargs: Any) -> int:
        return await self.job(*args, **kwargs).dispatch_async()
