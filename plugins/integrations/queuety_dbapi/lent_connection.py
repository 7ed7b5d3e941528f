"""A connection that belongs to an event loop, for use by synchronous code on another thread."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from queuety_dbapi.connection import DbapiConnection, vendor_of


class LentConnection(DbapiConnection):
    """Sends each statement back to the task that lent the connection."""

    def __init__(self, native: Any, ask: Callable[[Callable[[], Awaitable[Any]]], Any]) -> None:
        super().__init__(native, vendor_of(native) or "")
        self._ask = ask

    def execute(self, text: str, params: Mapping[str, Any] | None = None) -> list[Any]:
        rows: list[Any] = self._ask(lambda: self._execute_on_loop(text, params))
        return rows

    async def _execute_on_loop(self, text: str, params: Mapping[str, Any] | None) -> list[Any]:
        if not self.is_async(self.native):
            return super().execute(text, params)
        async with self._cursor() as cursor:
            await cursor.execute(text, params or None)
            return list(await cursor.fetchall()) if self._has_rows(cursor) else []
