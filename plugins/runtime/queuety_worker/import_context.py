"""The context variables that importing the jobs has set, which every job starts with."""

import contextvars
import decimal


class ImportContext:
    """A copy of a context shares its decimal settings, which jobs change in place.

    So each job gets its own copy of those. Where they are the defaults, they are left out of the
    context instead, and `decimal` makes new ones only for a job that asks.
    """

    def __init__(self) -> None:
        self._context = contextvars.Context()
        self.decimal_settings: decimal.Context | None = None
        for variable, value in contextvars.copy_context().items():
            if value is decimal.getcontext():
                value = value.copy()
                value.clear_flags()
                if repr(value) == repr(decimal.Context()):
                    continue
                self.decimal_settings = value
            self._context.run(variable.set, value)

    def copy(self) -> contextvars.Context:
        return self._context.copy()
