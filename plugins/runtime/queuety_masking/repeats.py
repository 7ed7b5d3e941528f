"""Finds known secrets in a text: as they are, or escaped for a URL, JSON, Python or HTML."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

from queuety_masking import MASK
from queuety_masking.patterns import Span

_SHORTEST = 3
_SHORTEST_WITHIN_A_WORD = 6
"""A shorter secret would blot out parts of ordinary words and numbers."""
_SHORTEST_CERTAIN_WITHIN_A_WORD = 4

_PERCENT = re.compile("%..")

_FEW = 100
_MOST_COMPARISONS = 200_000_000


class Repeats:
    """A set of secrets to look for."""

    def __init__(self, secrets: Iterable[str], *, are_certain: bool = False) -> None:
        """Secrets `are_certain` if their type says so, and not only their key."""
        self._shortest = 1 if are_certain else _SHORTEST
        self._within = _SHORTEST_CERTAIN_WITHIN_A_WORD if are_certain else _SHORTEST_WITHIN_A_WORD
        self.forms: set[str] = set()
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        forms = {form for one in set(secrets) for form in _forms(one) if form[self._shortest - 1 :]}
        self.forms = self.forms | forms  # A new set, since another thread may be searching.

    def find(self, text: str) -> Iterator[Span]:
        if len(self.forms) > _FEW and len(self.forms) * len(text) > _MOST_COMPARISONS:
            yield 0, len(text)  # A search would hold up the worker, so all of it is masked.
            return
        for form in self.forms:
            end = 0
            while (start := text.find(form, end)) >= 0:
                end = start + len(form)
                if len(form) >= self._within or _stands_alone(text, start, end):
                    yield start, end


def without(spans: Iterable[Span], text: str) -> str:
    """Replace stretches of a text. Those that overlap get one mask together."""
    pieces, position = list[str](), 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _stands_alone(text: str, start: int, end: int) -> bool:
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())


def _forms(secret: str) -> list[str]:
    if len(secret) < _SHORTEST or (secret.isascii() and secret.isalnum()):
        return [secret]
    data = secret.encode(errors="replace")
    in_urls = [quote(data), quote(data, safe=""), quote_plus(data)]
    in_json = [json.dumps(secret, ensure_ascii=it)[1:-1] for it in (True, False)]
    escaped = {
        secret,
        *in_urls,
        *(_PERCENT.sub(lambda code: code[0].lower(), form) for form in in_urls),
        *in_json,
        *(form.replace("/", "\\/") for form in in_json),  # As PHP writes it.
        html.escape(secret),
        *_in_python(secret),
    }
    return [
        secret.strip(),
        # A traceback or a log may indent each line of a key.
        *(line for line in secret.splitlines() if len(line) >= _SHORTEST_WITHIN_A_WORD),
        unquote(secret),
        *escaped,
        # An error often has the `repr` of a server's answer, or of another error.
        *(form for once in escaped for form in _in_python(once)),
    ]


def _in_python(text: str) -> Iterator[str]:
    for within in (f" {text}", f'"{text}'):  # A longer text may have both kinds of quotes.
        yield repr(within)[2:-1]
        yield ascii(within)[2:-1]
        yield repr(within.encode(errors="replace"))[3:-1]
