"""The id that a push returns, which knows where to find its job's result."""

import functools
from typing import Any, ClassVar, Generic, TypeVar, cast

from queuety_core import Duration, Queuety, ambient_app

R_co = TypeVar("R_co", covariant=True)


class JobId(int, Generic[R_co]):
    """A job's id. It is an `int`, and is pickled and stored as a plain one."""

    __slots__ = ()
    _app: ClassVar[Queuety | None] = None

    def result(self, timeout: Duration | None = None) -> R_co:
        """Wait for the job, and return what it returned, as `Queuety.result` does."""
        return (self._app or ambient_app()).result(self, timeout)

    @staticmethod
    def class_for(app: Queuety | None) -> "type[JobId[Any]]":
        """Return the class of one app's ids. So an id needs no attribute, and is quick to make."""
        made = _PassesForInt("JobId", (JobId,), {"__slots__": (), "_app": app})
        return cast("type[JobId[Any]]", made)

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(_of_any_app(), core_schema.int_schema())


class _PassesForInt(type):
    """Many libraries look a value's exact type up in a table. PyMySQL would quote an id as text,
    and PyYAML would refuse it. `JobId` itself must differ from `int`, since `typing` caches."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is int

    def __hash__(cls) -> int:
        return hash(int)


@functools.cache
def _of_any_app() -> type[JobId[Any]]:
    return JobId.class_for(None)
