"""Why a value cannot be stored. Whoever knows what the value is turns these into a PayloadError."""

from queuety_core import PayloadError


class Refusal(Exception):
    """A value would not come back. `problem` goes on from its name, and never quotes it."""

    def __init__(self, problem: str, field: str = "") -> None:
        self.problem = problem
        self.field = field

    @classmethod
    def of_reading(cls, error: Exception, field: str) -> "Refusal":
        return cls(f"cannot be read back ({type(error).__name__}: {error})", field)


def secret_refused(secret: object) -> str:
    """Say why a secret cannot be stored where it stands."""
    return (
        f"holds a {type(secret).__name__}, which is stored only encrypted, in a payload, a result, "
        "a step's value or a signal. That needs [encryption] keys: make one with queuety keys --new"
    )


class UnknownKey(Exception):
    """The JSON has a key, at the path given, that no field takes."""


class TooLarge(Exception):
    """A value's JSON is past the limit. It has no size if it was given up before it was written."""

    def __init__(self, size: int | None = None) -> None:
        self.size = size

    def error(self, what: str, limit: int) -> PayloadError:
        size = "far too many" if self.size is None else f"{self.size:,}"
        return PayloadError(f"{what} is {size} bytes of JSON; max_payload_bytes is {limit:,}.")
