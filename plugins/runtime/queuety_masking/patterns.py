"""Finds the secrets that a text labels itself, such as `?password=...` or `X-Api-Key: ...`.

The time is linear: each pattern is bounded, or the search goes on from where its match ends.
"""

import re
from collections.abc import Callable, Iterator

Span = tuple[int, int]

_URL_PASSWORD = re.compile(
    r"""://(?: [^\s:/]{0,200}+:
               (?![0-9]+[/?\#])                         # Not a port.
               ( [^\s/]+ | (?:(?!://)[^\s@"'])++ )@     # It may hold an @, or else a slash.
             | ([\w-]{20,}+)@ )                         # A token in place of a user.
    """,
    re.VERBOSE,
)
_BEARER = re.compile(r"\b(?:Bearer|Basic) (?![a-z]+\b)([\w.~+/-]{8,}=*)")
# Searching for what follows a key is much faster than trying each word as one.
_SEPARATOR = re.compile(
    r"""(?P<equals>=(?!=)>?[ \t]*)                     # password=, in a URL or a connection string
      | (?P<colon>:[ \t]*)                             # password: in a header, YAML or a sentence
      | (?P<quote>["'](?:\ ?(?::|=>)\ *                # "password": in JSON or a hash,
                        |,\ ?(?=b?\\{0,8}["'])))       # or in a pair
      | <(?P<tag>[\w:.-]{1,80}+)>                      # <password>, in XML
      | (?<![\w-])--(?P<flag>[\w-]{1,80}+)\ (?!-)      # --password, in a command
    """,
    re.VERBOSE,
)
_KEY_BACKWARDS = re.compile(r"(?:[ \t]++|\\*)(?P<key>(?:[BDbd]5%|[\w.\[\]-])+)(?P<in_url>[?&])?")
_LONGEST_KEY = 80
_BRACKET = re.compile(r"%5[BDbd]")
_EXCEPTION_CLASS = re.compile(
    r"(?:Invalid|Bad|Missing|No|Expired|Wrong)[A-Z]\w*"
    r"|\w+(?:Error|Exception|Warning|Failed|Failure|Denied|Expired|Invalid|Required|Found)"
)
# Without a space, a colon mostly joins the parts of a name, as in `auth:8080` or `token:refresh`.
_NEEDS_NO_SPACE = re.compile(r"passw(or)?d|(x-)?api[_-]?key|cookie|authorization", re.IGNORECASE)
# Whoever has a signed URL can use it.
_SIGNATURE = re.compile(r"sig|(\w+-)*signature", re.IGNORECASE)
_HAS_SPACES = re.compile(r"cookie|authorization|passphrase", re.IGNORECASE)

_QUOTED = re.compile(r"""b?(\\{0,8}["'])(?P<value>(?:(?!\1)\\.|(?!\1).)*+)""", re.DOTALL)
_IN_URL = re.compile(r"""[^\s&#"]+""")
_IN_CONNECTION_STRING = re.compile(r"""\{[^}]{0,200}+\}|[^;\n"]{1,200}+(?=;)|[^\s;"]+""")
_IN_ELEMENT = re.compile(r"[^<]++(?=</)")
_NUMBER = re.compile(r"-?[0-9]+")
_WORD = re.compile(r"\S+")
_LINE = re.compile(r"[^\r\n]+")
# A traceback quotes source code, where `password=self.password` gives nothing away. Nor does
# the sentence "invalid token: expired".
_NOT_A_VALUE = re.compile(
    r"(?:self|settings|os)\.|(?:True|False|None|true|false|null|str|bytes|int"
    r"|expired|invalid|missing|required|not|no)(?:[.,;)\]]{0,9}(?:\s|$)|[,)])"
)


def labelled_secrets(text: str, is_secret: Callable[[str], bool]) -> Iterator[Span]:
    for pattern in (_URL_PASSWORD, _BEARER):
        yield from (match.span(match.lastindex or 0) for match in pattern.finditer(text))
    position = 0
    while separator := _SEPARATOR.search(text, position):
        position = separator.end()
        key, unquoted = _label(text, separator)
        is_signature = unquoted is _IN_URL and _SIGNATURE.fullmatch(key)
        if (
            key
            and (is_signature or is_secret(key))
            and (span := _value(text, position, key, unquoted))
        ):
            yield span
            position = span[1]


def _label(text: str, separator: re.Match[str]) -> tuple[str, re.Pattern[str]]:
    """Return the key at a separator, if any, and the form of a value that has no quotes."""
    if separator["flag"]:
        return separator["flag"], _WORD
    if separator["tag"]:
        return separator["tag"], _IN_ELEMENT
    start = separator.start()
    if not (label := _KEY_BACKWARDS.match(text[max(0, start - _LONGEST_KEY) : start][::-1])):
        return "", _WORD
    key = _BRACKET.sub(".", label["key"][::-1])
    if separator["equals"]:
        return key, _IN_URL if label["in_url"] else _IN_CONNECTION_STRING
    if separator["quote"]:
        return key, _NUMBER
    key = key.rpartition(".")[2]  # Not the rest of a host's or a module's name.
    if _EXCEPTION_CLASS.fullmatch(key) or (
        separator[0] == ":" and not _NEEDS_NO_SPACE.fullmatch(key)
    ):
        return "", _WORD
    return key, _LINE if _HAS_SPACES.search(key) else _WORD


def _value(text: str, start: int, key: str, unquoted: re.Pattern[str]) -> Span | None:
    if quoted := _QUOTED.match(text, start):
        return quoted.span("value") if quoted["value"] else None
    if _NOT_A_VALUE.match(text, start) or not (match := unquoted.match(text, start)):
        return None
    value = match[0].rstrip("'\",;)]")  # These belong to the sentence or the code around it.
    return (start, start + len(value)) if value not in ("", key) else None
