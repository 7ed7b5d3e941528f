"""Every error that Queuety raises on its own account."""

import difflib
from collections.abc import Iterable, Mapping


class QueuetyError(Exception):
    """The base of all of Queuety's errors."""


class ConfigError(QueuetyError):
    """The configuration, a URL or a plugin set-up is wrong."""


class InvalidArgument(QueuetyError, ValueError):
    """An option or argument has a value that cannot work."""


class PayloadError(QueuetyError, ValueError):
    """A value does not fit its job, or would not come back from the database unchanged.

    `fields` says what is wrong with each top-level field, where that is known.
    """

    def __init__(self, message: str = "", fields: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.fields = dict(fields or {})


class UnknownJob(QueuetyError):
    """No job is registered under this name or class."""


class JobNotFound(QueuetyError, LookupError):
    """No job has this id."""


class InvalidState(QueuetyError):
    """The job's state, or the place of the call, does not allow this."""


class DatabaseError(QueuetyError):
    """The database refused an operation."""


class DatabaseUnavailable(DatabaseError):
    """The database is down, busy or full. The same operation may succeed later."""


class Conflict(DatabaseUnavailable):
    """A transaction was rolled back in favour of another. It can be repeated at once."""


class DatabaseTimeout(DatabaseUnavailable):
    """The server ended a statement or transaction for taking too long. A smaller one may pass."""


class CommitUnknown(DatabaseUnavailable):
    """The connection was lost during a commit, so the changes may or may not have been stored."""


class SchemaError(DatabaseError):
    """The database's schema is missing, older or newer than this code needs."""


class UnfinishedCopy(SchemaError):
    """`queuety copy` has begun to fill the database, and has not finished."""

    @classmethod
    def at(cls, location: str) -> "UnfinishedCopy":
        return cls(
            f"{location} holds an unfinished copy of a queue, and cannot be used. Unless that "
            'copy is still running, start it again: run the same "queuety copy" with --restart.'
        )


class QueueMoved(SchemaError):
    """The queue was copied to another database, which has taken its place."""

    @classmethod
    def at(cls, location: str, target: str) -> "QueueMoved":
        return cls(
            f"The queue in {location} has moved to {target}. Set url to that, and restart this "
            'program. To go back to the jobs as they were copied, run "queuety copy --undo".'
        )


class ClaimLost(QueuetyError):
    """This run no longer holds its job, so it may change nothing."""


class JobTimeout(QueuetyError):
    """The job passed its deadline and was stopped."""


class Blocked(QueuetyError, RuntimeError):
    """A limit refused to let the job start, under `when_blocked="fail"`."""

    waits_for: str | None = None
    """What the job's row says in place of "retry", while it waits for its next attempt."""


class Locked(Blocked):
    """Other running jobs hold the key."""


class JobFailed(QueuetyError):
    """What `failed(error)` receives: the last attempt's error, as text."""

    def __init__(self, error_class: str, message: str, traceback: str = "") -> None:
        super().__init__(error_class, message, traceback)
        self.error_class = error_class
        self.message = message
        self.traceback = traceback

    def __str__(self) -> str:
        return f"{self.error_class}: {self.message}" if self.message else self.error_class


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return ` Did you mean "x"?` for the choice nearest to a mistyped word, or nothing."""
    options = list(choices)
    near = [choice for choice in options if f".{choice}".lower().endswith(f".{word}".lower())]
    near += difflib.get_close_matches(word, options, n=1)
    return f' Did you mean "{near[0]}"?' if near else ""
