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
_KEY = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]{1,64}+)
    (?: (?P<equals>\ ?=(?!=)\ ?)             # password=, in a URL or a connection string
      | \\*+["'](?::\ *|,\ ?(?=b?\\*["']))   # "password": in JSON, or "password", in a pair
    )""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""b?(\\*+["'])(?P<value>(?:(?!\1)\\.|(?!\1).)*+)""", re.DOTALL)
_IN_URL = re.compile(r"""(?P<value>[^\s&#"]+)""")
_IN_CONNECTION_STRING = re.compile(r"""(?P<value>\{[^}]{0,200}\}|[^;\n"]{1,200}(?=;)|[^\s;"]+)""")
_NUMBER = re.compile(r"(?P<value>-?[0-9]+)")
# A traceback quotes source code, where `password=self.password` gives nothing away.
_NOT_A_VALUE = re.compile(r"(?:self|settings|os)\..*|True|False|None|true|false|null")


def labelled_secrets(text: str, is_secret: Callable[[str], bool]) -> Iterator[Span]:
    for pattern, hint in ((_URL_PASSWORD, "://"), (_BEARER, "B")):
        if hint in text:
            yield from (Span(*match.span(1)) for match in pattern.finditer(text))
    if not any(sign in text for sign in "=\"'"):
        return
    position = 0
    while label := _KEY.search(text, position):
        position = label.end()
        if is_secret(label["key"]) and (span := _value_after(label)):
            yield span
            position = span.end


def _value_after(label: re.Match[str]) -> Span | None:
    text = label.string
    if quoted := _QUOTED.match(text, label.end()):
        return Span(*quoted.span("value")) if quoted["value"] else None
    in_url = text[label.start() - 1 : label.start()] in ("?", "&")
    pattern = _NUMBER if not label["equals"] else _IN_URL if in_url else _IN_CONNECTION_STRING
    if not (match := pattern.match(text, label.end())):
        return None
    value = match["value"].rstrip("',)]")  # These belong to the sentence or the code around it.
    if not value or value == label["key"] or _NOT_A_VALUE.fullmatch(value):
        return None
    return Span(match.start(), match.start() + len(value))
