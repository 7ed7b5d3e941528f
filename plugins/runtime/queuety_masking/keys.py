"""Judges by a key's words whether its value is a secret."""

import re
from collections.abc import Sequence

# Anywhere in a key, once case and separators are dropped.
_PARTS = (
    *("password", "passwd", "passphrase", "secret", "credential", "authorization", "cookie"),
    *("apikey", "accesskey", "privatekey", "signingkey", "cardnumber", "creditcard"),
)
# Only as a whole word, since "author" and "shipping" are harmless.
_WORDS = frozenset(["auth", "cvc", "cvv", "jwt", "otp", "pin", "pwd", "ssn"])
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

# A key that ends in one of these describes a secret, or counts a model's tokens.
_ABOUT = re.compile(r"at|budget|count|expires|expiry|length|limit|method|policy|rate|type|usage")
# A token or a pass is a secret, unless one of these comes just before it.
_HARMLESS = {
    "token": re.compile(r"page|paging|pagination|next|continuation|cursor|sync|[be]os|pad|stop"),
    "pass": re.compile(r"first|second|third|last|final|single|multi|one|two|low|high|boarding"),
}
# Tokens, in the plural, are pieces of text, unless one of these comes just before.
_GRANTS = re.compile(r"access|refresh|api|bearer|session|oauth|id|device|user")

_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())


class SecretKeys:
    """The built-in rules, with the words of the `mask` setting and the keys of `unmask`."""

    def __init__(self, mask: Sequence[str], unmask: Sequence[str]) -> None:
        self._mask = [word for word in map(_squeezed, mask) if word]
        self._unmask = set(map(_squeezed, unmask))
        self._clues = [*_PARTS, *_WORDS, *_HARMLESS, *self._mask]

    def may_be_in(self, text: str) -> bool:
        """Return False only if the text has no secret key."""
        return any(map(_squeezed(text).__contains__, self._clues))

    def __contains__(self, key: str) -> bool:
        squeezed, words = _squeezed(key), [word.lower() for word in _WORD.findall(key)]
        if squeezed in self._unmask:
            return False
        if any(word in squeezed for word in self._mask):
            return True
        if not words or _ABOUT.fullmatch(words[-1]):
            return False
        pairs = zip(["", *words], words, strict=False)
        has_part = any(part in squeezed.replace("secretar", "") for part in _PARTS)
        return has_part or any(_is_secret_word(*pair) for pair in pairs)


def _is_secret_word(previous: str, word: str) -> bool:
    for noun in ("token", "tokens"):  # Run together, as in ACCESSTOKEN.
        if word != noun and word.endswith(noun):
            previous, word = word.removesuffix(noun), noun
    if word in _HARMLESS:
        return not _HARMLESS[word].fullmatch(previous)
    return word in _WORDS or (word == "tokens" and bool(_GRANTS.fullmatch(previous)))


def _squeezed(key: str) -> str:
    return key.lower().encode(errors="replace").translate(None, _SEPARATORS).decode()
