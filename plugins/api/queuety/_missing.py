"""The error for a name that `queuety` lacks: where the name is, or what it may have meant."""

import dis
import sys
from collections.abc import Iterable

import queuety_core

_MODULES = {
    "dashboard": ["create_app"],
    "django": ["QueuetyMixin", "as_job", "job_options"],
    "rabbitmq": ["Publish"],
    "sqs": ["Publish"],
    "testing": ["QueuetyFixture"],
}


def error_for(name: str, names: Iterable[str]) -> Exception:
    """Return what the package's `__getattr__`, which must be the caller, is to raise."""
    advice = _advice(name, names)
    # `from ... import` puts a message of its own in place of an AttributeError's, while `hasattr`
    # understands no other error. So the error depends on which of them asks.
    asker = sys._getframe(1).f_back
    if asker and dis.opname[asker.f_code.co_code[asker.f_lasti]] == "IMPORT_FROM":
        return ImportError(f"cannot import name {name!r} from 'queuety'.{advice}")
    # Without `name=`, Python would add a second suggestion.
    return AttributeError(f"module 'queuety' has no attribute {name!r}.{advice}", name=name)


def _advice(name: str, names: Iterable[str]) -> str:
    if name in ("aio", *_MODULES):
        return f" It is a module: write `import queuety.{name}`."
    homes = [f"queuety.{module}" for module, held in _MODULES.items() if name in held]
    if name in queuety_core.__all__:
        homes.append("queuety_core")
    if homes:
        return f" Import it from {' or '.join(homes)}."
    return queuety_core.suggestion(name, [*names, "aio", *_MODULES])
