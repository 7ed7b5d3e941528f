"""The sentence with which a circuit turns a job away, and the key that it names."""

_BEFORE_KEY = 'The circuit "'
_AFTER_KEY = '" is open after '


def reason(key: str, count: int) -> str:
    return f"{_BEFORE_KEY}{key}{_AFTER_KEY}{count} exception{'s' * (count > 1)}."


def key_in(text: str) -> str:
    """Return the key in a text that has a `reason`, or else an empty text."""
    key, found, _ = text.partition(_BEFORE_KEY)[2].partition(_AFTER_KEY)
    return key if found else ""
