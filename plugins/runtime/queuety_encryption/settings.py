"""The `[encryption]` section."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from queuety_core import Section

_FORM = re.compile(r"[A-Za-z0-9+/_-]{43,}={0,2}")
_FEWEST_TRIPLES = 36
"""Random text has nearly as many different runs of three characters as it has characters."""


def _as_list(value: object) -> object:
    """A variable has the keys between commas, or as a JSON list."""
    return re.findall(r"""[^\s,"'\[\]]+""", value) if isinstance(value, str) else value


def _as_key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()  # One read from a file often ends in a line break.
    triples = {text[start : start + 3] for start in range(len(text) - 2)}
    if not _FORM.fullmatch(text) or len(triples) < _FEWEST_TRIPLES:
        raise ValueError(
            "Each key must be 32 random bytes or more, in base64 or hex. "
            "Make one with: queuety keys --new"
        )
    return SecretStr(text)


class EncryptionSettings(Section):
    """The first key encrypts, and all decrypt."""

    keys: Annotated[
        list[Annotated[SecretStr, AfterValidator(_as_key)]], BeforeValidator(_as_list)
    ] = Field(default_factory=list)
