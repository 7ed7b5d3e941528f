"""Finds known secrets in a text, however the text escapes them.

An error may quote a password URL-encoded, as JSON, as a Python literal or as HTML, and one inside
another. There are too many combinations to list. So the secret and the text are both unescaped
and then compared, and each hit is traced back to its place in the original.
"""

import base64
import bisect
import html
import re
from collections.abc import Iterable, Iterator

from queuety_dashboard.masking.patterns import Span

# A shorter secret would blot out ordinary words and numbers.
_SHORTEST = 6
_LAYERS = 3

_BYTE = r"(?:%|\\+x)"
_ESCAPE = re.compile(
    rf"""(?P<utf8>{_BYTE}[c-f][0-9a-f](?:{_BYTE}[89ab][0-9a-f]){{1,3}}|{_BYTE}[0-9a-f]{{2}})
    | (?P<utf16>\\+ud[89ab][0-9a-f]{{2}}\\+ud[c-f][0-9a-f]{{2}}|\\+u[0-9a-f]{{4}})
    | (?P<entity>&(?:\#[0-9]{{1,6}}|\#x[0-9a-f]{{1,5}}|amp|lt|gt|quot|apos);)
    | \\+(?P<letter>(?-i:[nrt]))?""",
    re.VERBOSE | re.IGNORECASE,
)
_PLAIN = re.compile(r"[A-Za-z0-9]+")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


class Repeats:
    """A set of secrets to look for."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._literal = {secret for secret in secrets if len(secret) >= _SHORTEST}
        unescaped = {_Unescaped(secret).text for secret in self._literal}
        encoded = {form for secret in self._literal for form in _base64_forms(secret)}
        self._unescaped = {form.replace("+", " ") for form in unescaped | encoded if form[3:]}
        # Unescaping is slow. Escapes leave letters and digits alone, so look for those first.
        forms = self._literal | self._unescaped
        self._clues = {max(_PLAIN.findall(form), key=len, default="") for form in forms}

    def find(self, text: str) -> Iterator[Span]:
        if len(text) < _SHORTEST or not any(clue in text for clue in self._clues):
            return
        yield from _occurrences(self._literal, text)
        plain = _Unescaped(text)
        for start, end in _occurrences(self._unescaped, plain.text):
            yield Span(plain.original(start), plain.original(end))


class _Unescaped:
    """A text without its escapes, which can map its positions back to the original's."""

    def __init__(self, text: str) -> None:
        self._layers: list[tuple[list[int], list[int]]] = []
        for _ in range(_LAYERS):
            text = self._unescape(text)
        self.text = text.replace("+", " ")  # A URL's query writes a space so.

    def original(self, position: int) -> int:
        for starts, shifts in reversed(self._layers):
            position += shifts[bisect.bisect_left(starts, position)]
        return position

    def _unescape(self, text: str) -> str:
        """Note where each escape lands, and by how much all escapes so far have shortened it."""
        starts, shifts = list[int](), [0]

        def replace(escape: re.Match[str]) -> str:
            plain = _meaning(escape)
            starts.append(escape.start() - shifts[-1])
            shifts.append(shifts[-1] + len(escape[0]) - len(plain))
            return plain

        self._layers.append((starts, shifts))
        return _ESCAPE.sub(replace, text)


def _meaning(escape: re.Match[str]) -> str:
    if escape["entity"]:
        return html.unescape(escape[0])
    if not (escape["utf8"] or escape["utf16"]):
        # Each layer of quoting doubles backslashes, so their number means nothing.
        return _CONTROLS.get(escape["letter"], "")
    data = bytes.fromhex(re.sub(r"[%\\xXuU]", "", escape[0]))
    try:
        return data.decode("utf-8" if escape["utf8"] else "utf-16-be")
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _base64_forms(secret: str) -> Iterator[str]:
    """Base64 writes three bytes at a time, so a secret has three forms, by where it starts."""
    data = secret.encode(errors="replace")
    for skipped in range(3):
        whole = data[skipped : len(data) - (len(data) - skipped) % 3]
        if len(whole) >= _SHORTEST:
            yield base64.b64encode(whole).decode()


def _occurrences(needles: Iterable[str], text: str) -> Iterator[Span]:
    for needle in needles:
        end = 0
        while (start := text.find(needle, end)) >= 0:
            yield Span(start, end := start + len(needle))
