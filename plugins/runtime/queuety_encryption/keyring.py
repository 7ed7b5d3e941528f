"""Encrypts with AES-256-GCM, and makes digests that only the holder of a key can check."""

import base64
import functools
import hmac
import os
import re
from collections.abc import Sequence

from queuety_core import ConfigError, Queuety, Transaction

BOX = re.compile(r"qbox1\.(?P<key>[0-9a-f]{8})\.(?P<data>[\w-]{38,}=*)")
"""The stored form: the key's id, and then a salt, a nonce and the ciphertext."""

DIGEST_KEY = "encryption:digest-key"
"""The cell that holds the key for digests, encrypted with each key that a worker has had."""

_SALT, _NONCE = 12, 12


class Keyring:
    """An app's keys, by their ids. An id tells nothing of its key."""

    def __init__(self, app: Queuety, keys: Sequence[bytes]) -> None:
        try:
            from cryptography.exceptions import InvalidTag
            from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        except ImportError:
            remedy = "Install it with: pip install 'queuety[encryption]'"
            raise ConfigError(f"[encryption] keys needs cryptography. {remedy}") from None
        self._app, self._cipher, self._invalid = app, AESGCM, InvalidTag
        self._keys = {_derived(key, b"id")[:4].hex(): key for key in keys}
        self.ids = [*self._keys]

    def seal(self, data: bytes, context: bytes, key_id: str | None = None) -> str:
        """Encrypt with the first key. Opening the box takes the same `context`."""
        key_id = key_id or self.ids[0]
        # GCM allows one key only so many random nonces, so each box has a key of its own.
        salt, nonce = os.urandom(_SALT), os.urandom(_NONCE)
        cipher = self._cipher(_derived(self._keys[key_id], b"box" + salt))
        sealed = salt + nonce + cipher.encrypt(nonce, data, context)
        return f"qbox1.{key_id}.{base64.urlsafe_b64encode(sealed).decode()}"

    def open(self, box: str, context: bytes) -> bytes:
        """Raise `KeyError` with the id of a key that is missing, or `ValueError` for damage."""
        if not (parts := BOX.fullmatch(box)):
            raise ValueError
        key, data = self._keys[parts["key"]], base64.urlsafe_b64decode(parts["data"])
        salt, nonce, sealed = data[:_SALT], data[_SALT : _SALT + _NONCE], data[_SALT + _NONCE :]
        try:
            return self._cipher(_derived(key, b"box" + salt)).decrypt(nonce, sealed, context)
        except self._invalid:
            raise ValueError from None

    def digest(self, text: str) -> str:
        """Return a name for a text that stays the same while the keys rotate."""
        return _derived(self._digest_key, text.encode())[:16].hex()

    def hand_on_digest_key(self) -> None:
        """Store it under each of these keys, so that it outlasts the one that it came from.

        A push never does this, since its caller may hold the database's only write lock.
        """

        def store(tx: Transaction) -> None:
            boxes = tx.get(DIGEST_KEY, [])
            key, have = self._digest_key_in(boxes), {box.split(".")[1] for box in boxes}
            if new := [self.seal(key, b"digest", id) for id in self.ids if id not in have]:
                tx.set(DIGEST_KEY, [*boxes, *new])

        self._app.transact(store, detached=True)

    @functools.cached_property
    def _digest_key(self) -> bytes:
        return self._digest_key_in(self._app.read(DIGEST_KEY, []))

    def _digest_key_in(self, boxes: Sequence[str]) -> bytes:
        """Until one is stored it comes from the last key, which a new first key leaves as it is."""
        for box in boxes:
            if box.split(".")[1] in self._keys:
                return self.open(box, b"digest")
        return _derived(self._keys[self.ids[-1]], b"digest")


def keyring_of(app: Queuety) -> Keyring | None:
    keys = [key.get_secret_value().encode() for key in app.settings.section("encryption").keys]
    return Keyring(app, keys) if keys else None


def _derived(key: bytes, purpose: bytes) -> bytes:
    return hmac.digest(key, purpose, "sha256")
