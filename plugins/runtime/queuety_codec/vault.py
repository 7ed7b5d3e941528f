"""Moves the secrets of a value into an encrypted box among its marks, and back.

The mark `encrypted` has the `box`, and says where the secrets are `at`. The box holds their JSON
and the value's whole marks. The keys are another plugin's, which provides the "keyring".
"""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Protocol

import pydantic
import pydantic_core

from queuety_codec.comparing import fingerprint_of_secrets
from queuety_codec.marks import Marks
from queuety_codec.secret_places import Hidden, filled
from queuety_codec.secret_values import secrets_in, texts_of, without_secrets
from queuety_core import (
    ConfigError,
    Defer,
    InvalidState,
    PayloadError,
    Queuety,
    StoredValue,
    current,
)
from queuety_masking import mask_in_this_run

_BLOCK = 64
"""A box is padded to a multiple of this, so that it does not give away a password's length."""
_MISSING_KEY_RETRY = 15


class Keyring(Protocol):
    def seal(self, data: bytes, context: bytes) -> str: ...
    def open(self, box: str, context: bytes) -> bytes: ...
    def digest(self, text: str) -> str: ...


class _DigestInDoubt(str):
    """Of a field that was encrypted only because its class is not at hand. Others see it plain."""

    may_be_plain = True


class Vault:
    """The secrets of one app. With no app, it has no keys."""

    def __init__(self, app: Queuety | None) -> None:
        self._app = app

    @functools.cached_property
    def keyring(self) -> Keyring | None:
        try:
            make = self._app and self._app.plugins.provided("keyring")
        except ConfigError:  # The plugin is disabled.
            return None
        return self._app.part(make) if self._app and make else None

    def sealed(self, hidden: Sequence[Hidden], marks: Marks) -> Marks:
        """Return the marks to store."""
        assert self.keyring
        at = [path for path, _ in hidden]
        data = pydantic_core.to_json([[content for _, content in hidden], marks])
        box = self.keyring.seal(data + b" " * (-len(data) % _BLOCK), json.dumps(at).encode())
        return {**_without_contents(marks), "encrypted": {"at": at, "box": box}}

    def read(
        self,
        text: str | bytes,
        marks: Marks,
        decode: Callable[[str, Marks], Any],
        build: Callable[[Any, Marks], Any] = lambda value, marks: value,
    ) -> Any:
        """Call `decode` with the JSON and the marks as they would be without encryption."""
        hidden, marks = self._opened(marks)
        try:
            value = decode(pydantic_core.to_json(_filled(text, hidden)).decode(), marks)
            secrets = [*secrets_in(value)]
            mask_in_this_run(texts_of(secrets), secrets)
            return build(value, marks)
        except PayloadError as error:
            raise without_secrets(error, [content for _, content in hidden]) from None

    def read_as_json(self, text: str, marks: Marks) -> Any:
        """For a value whose annotation is not at hand. Its secrets still arrive as secrets."""
        hidden, _ = self._opened(marks)
        mask_in_this_run(texts_of(content for _, content in hidden))
        return _filled(text, [Hidden(path, _as_secret(content)) for path, content in hidden])

    def comparable_values(self, values: Mapping[str, Any], marks: str) -> Mapping[str, Any]:
        """Return a payload's values, with a digest for each field that holds a secret."""
        if '"encrypted"' not in marks or not (sealed := json.loads(marks).get("encrypted")):
            return values
        fields = {path[0] for path in sealed["at"]}
        kind = str if any(True for _ in secrets_in([*values.values()])) else _DigestInDoubt
        return {**values, **{name: kind(self._digest(values[name])) for name in fields}}

    def comparable_marks(self, stored: StoredValue) -> Marks:
        """Return marks that are equal for equal values, though no two boxes are."""
        marks: Marks = json.loads(stored.marks or "{}")
        if "encrypted" not in marks:
            return marks
        try:
            hidden, _ = self._opened(marks)
        except (PayloadError, Defer):  # Then it equals only itself.
            return marks
        return {**marks, "encrypted": self._digest(_filled(stored.text, hidden))}

    def _digest(self, value: Any) -> str:
        assert self.keyring
        return "secret:" + self.keyring.digest(fingerprint_of_secrets(value))

    def _opened(self, marks: Marks) -> tuple[list[Hidden], Marks]:
        at, box = marks["encrypted"]["at"], marks["encrypted"]["box"]
        if not self.keyring:
            _without_key("[encryption] has no keys")
        try:
            contents, marks = pydantic_core.from_json(
                self.keyring.open(box, json.dumps(at).encode())
            )
        except KeyError as error:
            _without_key(f"[encryption] keys lacks the one with the id {error.args[0]}")
        except ValueError:
            raise _damaged() from None
        return [*map(Hidden, at, contents)], marks


NO_VAULT = Vault(None)


def _without_key(cause: str) -> NoReturn:
    try:
        current()
    except InvalidState:
        raise PayloadError(f"A secret cannot be decrypted, since {cause}.") from None
    reason = f"It needs a worker that can decrypt a secret. On the last, {cause}."
    raise Defer(_MISSING_KEY_RETRY, reason, waits_for="encryption") from None


def _damaged() -> PayloadError:
    return PayloadError("A secret cannot be decrypted, since what was stored has been changed.")


def _filled(text: str | bytes, hidden: Sequence[Hidden]) -> Any:
    try:
        return filled(pydantic_core.from_json(text), hidden)
    except (LookupError, TypeError, ValueError):
        raise _damaged() from None


def _as_secret(content: Any) -> Any:
    return pydantic.SecretStr(content) if isinstance(content, str) else pydantic.Secret(content)


def _without_contents(marks: Marks) -> Marks:
    """The marks of what a secret holds may quote it. The others tell one payload from another."""
    kept = {key: part for key, part in marks.items() if key != "secret"}
    for key in kept.keys() & {"each", "keys"}:
        kept[key] = _without_contents(kept[key])
    if "in" in kept:
        kept["in"] = {key: _without_contents(part) for key, part in kept["in"].items()}
    return kept
