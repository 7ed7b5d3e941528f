"""Works out the TLS that a URL and its option file ask for. PyMySQL knows only some of the ways."""

import json
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from typing import Any

from queuety_core import ConfigError, one_line

_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
_OTHER_NAMES = {
    "disable": "disabled",
    "prefer": "preferred",
    "require": "required",
    "verify_full": "verify_identity",
}
_FLAGS = {
    "require_ssl": "required",
    "use_ssl": "required",
    "ssl_verify_cert": "verify_ca",
    "verify_server_certificate": "verify_ca",
    "ssl_verify_identity": "verify_identity",
    "ssl_verify_server_cert": "verify_identity",
}
_CHOICES = {
    "ssl_accept": {"strict": "verify_identity", "accept_invalid_certs": "required"},
    "tls": {
        "true": "verify_identity",
        "skip-verify": "required",
        "preferred": "preferred",
        "false": "disabled",
    },
}
"""Prisma's option, and that of Go's driver."""
_FILES = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key", "ssl_crl")
OPTIONS = (
    *("ssl", "ssl_mode", "ssl_disabled", "ssl_check_hostname", "ssl_cipher", "tls_version"),
    *("ssl_key_password", "ssl_password", *_FILES, *_FLAGS, *_CHOICES),
)


def arguments(of_url: Mapping[str, str], of_file: Mapping[str, str]) -> dict[str, Any]:
    """Return PyMySQL's arguments. This reads the certificates."""
    chosen, options = mode(of_url, of_file), {**of_file, **of_url}
    if chosen in ("disabled", "preferred"):
        return {"ssl_disabled": chosen == "disabled"}
    ca, capath, cert, key, crl = (os.path.expanduser(options.get(name, "")) for name in _FILES)
    try:
        context = ssl.create_default_context(cafile=ca or None, capath=capath or None)
        if cert:
            password = options.get("ssl_key_password") or options.get("ssl_password", "")
            context.load_cert_chain(cert, key or None, password)
        if crl:
            context.load_verify_locations(crl)
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
        if cipher := options.get("ssl_cipher"):
            context.set_ciphers(cipher)
    except OSError as error:
        given = ", ".join(name for name in (*_FILES, "ssl_cipher") if name in options)
        raise ConfigError(one_line(f"MySQL's TLS cannot use {given}: {error}.")) from None
    if re.findall(r"1\.\d", options.get("tls_version", "")) == ["1.3"]:
        context.minimum_version = ssl.TLSVersion.TLSv1_3  # Python allows nothing before 1.2.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # MySQL's own certificates would not pass.
    context.check_hostname = chosen == "verify_identity"
    context.verify_mode = ssl.CERT_NONE if chosen == "required" else ssl.CERT_REQUIRED
    return {"ssl": context}


def mode(of_url: Mapping[str, str], of_file: Mapping[str, str]) -> str:
    """The URL may name the mode outright. Otherwise the strictest demand of either counts."""
    if "ssl_mode" in of_url:
        return _named(of_url["ssl_mode"])
    if _is_on(of_url.get("ssl_disabled", "0")):
        return "disabled"
    options, demands = {**of_file, **of_url}, [*_demands(of_url), *_demands(of_file)]
    if "ssl_mode" not in options:
        if options.keys() & {"ssl_ca", "ssl_capath"} and "verify_ca" not in demands:
            checks_name = _is_on(options.get("ssl_check_hostname", "1"))
            demands.append("verify_identity" if checks_name else "verify_ca")
        elif "verify_ca" not in demands and _is_on(options.get("ssl_check_hostname", "0")):
            demands.append("verify_identity")
        if options.keys() & {"ssl_cert", "ssl_cipher", "tls_version"}:
            demands.append("required")
        if "ssl_crl" in options:
            demands.append("verify_ca")
    return max(demands, key=_MODES.index, default="preferred")


def _demands(options: Mapping[str, str]) -> Iterator[str]:
    for name, value in options.items():
        if name == "ssl_mode":
            yield _named(value)
        elif name == "ssl":
            yield _of_ssl(value)
        elif name in _FLAGS and _is_on(value):
            yield _FLAGS[name]
        elif choices := _CHOICES.get(name):
            if value.lower() not in choices:
                raise ConfigError(f"MySQL's {name} must be one of {', '.join(choices)}.")
            yield choices[value.lower()]


def _named(text: str) -> str:
    name = text.lower().replace("-", "_")
    if (name := _OTHER_NAMES.get(name, name)) not in _MODES:
        raise ConfigError(f"MySQL's ssl_mode must be one of {', '.join(_MODES)}.")
    return name


def _of_ssl(value: str) -> str:
    """Node's clients take a JSON object here, and verify unless it says otherwise."""
    if not _is_on(value):
        return "disabled"
    if value.lower() in ("true", "1", "yes", "on"):
        return "required"
    try:
        ((name, verifies),) = json.loads(value).items()
    except (ValueError, AttributeError):
        name = verifies = None
    if name != "rejectUnauthorized":
        raise ConfigError("MySQL's ssl must be true or false. Use ssl_mode and ssl_ca for more.")
    return "required" if verifies is False else "verify_identity"


def _is_on(value: str) -> bool:
    return value.lower() not in ("false", "0", "no", "off")
