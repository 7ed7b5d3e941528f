"""Finds the secrets that a text labels itself, such as `?password=...` or `"api_key": "..."`."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of a text, as for a slice."""

    start: int
    end: int


_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,200}:([^\s/]{1,200})@")
_BEARER = re.compile(r"\b(?:Bearer|Basic) (?![a-z]+\b)([\w.~+/-]{8,}=*)")
# Searching for what follows a key is much faster than trying each word as one.
_SEPARATOR = re.compile(
    r"""=(?!=)\ ?                            # password=, in a URL or a connection string
      | ["'](?::\ *|,\ ?(?=b?\\{0,8}["']))   # "password": in JSON, or "password", in a pair
    """,
    re.VERBOSE,
)
_KEY_BACKWARDS = re.compile(r"(?: |\\*)(?P<key>[\w.-]+)(?P<in_url>[?&])?")
_LONGEST_KEY = 80
_QUOTED = re.compile(r"""b?(\\{0,8}["'])(?P<value>(?:(?!\1)\\.|(?!\1).)*+)""", re.DOTALL)
_IN_URL = re.compile(r"""(?P<value>[^\s&#"]+)""")
_IN_CONNECTION_STRING = re.compile(r"""(?P<value>\{[^}]{0,200}\}|[^;\n"]{1,200}(?=;)|[^\s;"]+)""")
_NUMBER = re.compile(r"(?P<value>-?[0-9]+)")
# A traceback quotes source code, where `password=self.password` gives nothing away.
_NOT_A_VALUE = re.compile(r"(?:self|settings|os)\..*|True|False|None|true|false|null")


def labelled_secrets(text: str, is_secret: Callable[[str], bool]) -> Iterator[Span]:
    for pattern, hint in ((_URL_PASSWORD, "://"), (_BEARER, "B")):
        if hint in text:
            yield from (Span(*match.span(1)) for match in pattern.finditer(text))
    position = 0
    while separator := _SEPARATOR.search(text, position):
        start, position = separator.span()
        label = _KEY_BACKWARDS.match(text[max(0, start - _LONGEST_KEY) : start][::-1])
        if label and is_secret(key := label["key"][::-1]):
            unquoted = _IN_URL if label["in_url"] else _IN_CONNECTION_STRING
            if span := _value(text, position, key, unquoted if text[start] == "=" else _NUMBER):
                yield span
                position = span.end


def _value(text: str, start: int, key: str, unquoted: re.Pattern[str]) -> Span | None:
    if quoted := _QUOTED.match(text, start):
        return Span(*quoted.span("value")) if quoted["value"] else None
    if not (match := unquoted.match(text, start)):
        return None
    value = match["value"].rstrip("',)]")  # These belong to the sentence or the code around it.
    if not value or value == key or _NOT_A_VALUE.fullmatch(value):
        return None
    return Span(match.start(), match.start() + len(value))
