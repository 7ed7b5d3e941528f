"""Walks through values and texts, and replaces each secret with a mask."""

import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from queuety_core import Claim, JobRow
from queuety_masking import ENCRYPTED, MASK
from queuety_masking.keys import SecretKeys
from queuety_masking.known import without_those_of
from queuety_masking.patterns import Span, labelled_secrets
from queuety_masking.repeats import Repeats, without

Cleaner = Callable[[str], str]

_DEEPEST = 20
_LONGEST_REMEMBERED = 200
"""Each job under a limit asks about the same key and label."""
_LABEL = re.compile(r"[\w.-]{1,64}")


class Masker:
    """Makes masked copies of values and texts."""

    def __init__(self, mask: Sequence[str] = (), unmask: Sequence[str] = ()) -> None:
        self._keys = SecretKeys(mask, unmask)
        self.is_secret = functools.lru_cache(4096)(self._keys.__contains__)
        self._short_text = functools.lru_cache(1024)(self._text)

    def text(self, text: str) -> str:
        """Mask the secrets that a text labels itself."""
        return self._short_text(text) if len(text) <= _LONGEST_REMEMBERED else self._text(text)

    def value(self, value: Any, clean: Cleaner | None = None) -> Any:
        """Mask a value. `clean` takes the place of `text`, to hide a job's secrets too."""
        clean = clean or self.text
        if isinstance(value, str):
            if (inner := _json_in(value)) and (masked := self.value(inner, clean)) != inner:
                value = json.dumps(masked, ensure_ascii=False)
            return clean(value)
        if value is None or isinstance(value, bool | float):
            return value
        if not isinstance(value, dict | list | tuple):
            return value if (shown := clean(text := repr(value))) == text else shown
        items = [MASK if hidden else self.value(item, clean) for item, hidden in self._items(value)]
        if not isinstance(value, dict):
            return items
        keys = [self.value(key, clean) if isinstance(key, str | int) else key for key in value]
        # A key may repeat a secret too. Its number keeps it apart from others that are masked.
        return {
            key if shown == key else f"{shown} ({number})": item
            for number, (key, shown, item) in enumerate(zip(value, keys, items, strict=True), 1)
        }

    def for_values(self, *values: Any) -> Cleaner:
        """Return a function like `text`, which also masks what repeats a secret of these values."""
        repeats = Repeats(secret for value in values for secret in self._secrets(value, False))
        if not repeats.forms:
            return self.text
        return lambda text: without([*repeats.find(text), *self._labelled(text)], text)

    def for_run(self, claim: Claim) -> Cleaner:
        """As `for_job`, but it also masks the secrets that the run learns as it goes."""
        clean = self.for_job(claim)
        return lambda text: clean(without_those_of(claim, text))

    def for_job(self, job: Claim | JobRow) -> Cleaner:
        """As `for_values`, for what a stored job was given."""
        payload = job.payload_text if isinstance(job, Claim) else job.payload
        texts = [text for text in (payload, job.meta, job.options_json) if text]
        if not self._may_label("".join(texts)):
            return self.text
        try:
            return self.for_values(*map(json.loads, texts))
        except (ValueError, RecursionError):
            return self.for_values(*(f"JSON {text}" for text in texts))  # Searched as any text is.

    def _text(self, text: str) -> str:
        return without(spans, text) if (spans := self._labelled(text)) else text

    def _may_label(self, text: str) -> bool:
        """Rule out most texts quickly, since each progress message and limit comes this way."""
        if ("@" in text and "/" in text) or "Bearer " in text or "Basic " in text:
            return True
        if "?" in text and "sig" in text.lower():
            return True
        has_separator = ":" in text or "=" in text or '"' in text or "'" in text
        return (has_separator or "--" in text or "</" in text) and self._keys.may_be_in(text)

    def _labelled(self, text: str) -> Iterable[Span]:
        return labelled_secrets(text, self.is_secret) if self._may_label(text) else ()

    def _secrets(self, value: Any, hidden: bool) -> Iterator[str]:
        if isinstance(value, dict | list):
            for item, hides in self._items(value):
                yield from self._secrets(item, hidden or hides)
            return
        if hidden and _can_hide(value):
            yield str(value)
        if isinstance(value, str):
            yield from (value[a:b] for a, b in self._labelled(value))
            if inner := _json_in(value):
                yield from self._secrets(inner, hidden)

    def _items(self, value: dict[Any, Any] | Sequence[Any]) -> Iterator[tuple[Any, bool]]:
        """Yield each item, and whether it is a secret by its key or by the label beside it."""
        if isinstance(value, dict):
            label = value.get("name", value.get("key"))  # {"name": "Cookie", "value": ...}
            for key, item in value.items():
                named = key == "value" and self._is_label(label)
                is_count = isinstance(item, int) and str(key).lower().endswith("tokens")
                yield item, _can_hide(item) and not is_count and (named or self.is_secret(str(key)))
            return
        for index, item in enumerate(value):
            label = value[index - 1] if index else None
            # ["Authorization", ...], or [..., "--password", ...]
            labels = self._is_label(label) and (len(value) == 2 or str(label).startswith("--"))
            yield item, labels and _can_hide(item)

    def _is_label(self, label: Any) -> bool:
        return isinstance(label, str) and bool(_LABEL.fullmatch(label)) and self.is_secret(label)


# A masker remembers its verdicts on keys, so it is shared.
shared_masker = functools.lru_cache(16)(Masker)


def _can_hide(value: Any) -> bool:
    return not (value is None or isinstance(value, bool) or _is_placeholder(value))


def _is_placeholder(value: Any) -> bool:
    return type(value) is str and value == ENCRYPTED


def _json_in(text: str) -> Any:
    """Return the object or array that a text holds, such as a request's body, or None."""
    if not text[:20].lstrip().startswith(("{", "[")):
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    # Walking a deeper value could overflow the stack. It is still masked as a text.
    level = [value]
    for _ in range(_DEEPEST):
        groups = [item.values() if isinstance(item, dict) else item for item in level]
        level = [x for group in groups for x in group if isinstance(x, dict | list)]
    return None if level else value
