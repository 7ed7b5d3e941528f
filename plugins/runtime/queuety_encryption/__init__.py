"""Holds the keys with which the codec stores secrets encrypted."""

import json
from typing import TYPE_CHECKING, Any

from queuety_core import JobRecord, Queuety, QueuetyError, StoredValue, hookimpl
from queuety_masking import ENCRYPTED

if TYPE_CHECKING:
    import click

__all__ = ["ENCRYPTED", "encrypted_places", "shown_payload"]


def encrypted_places(stored: StoredValue) -> list[tuple[str | int, ...]]:
    """Return the keys and indexes that lead to each secret in a stored value. It needs no key."""
    sealed = json.loads(stored.marks or "{}").get("encrypted")
    return [*map(tuple, sealed["at"])] if sealed else []


def shown_payload(app: Queuety, name: str, payload: dict[str, Any]) -> dict[str, Any]:
    """Return a payload that is not stored yet, with `ENCRYPTED` where a push would put it."""
    if "encryption" not in app.plugins.loaded or not app.settings.section("encryption").keys:
        return payload
    try:
        job = app.prepare(name, payload)
    except QueuetyError:  # Then there is no telling which fields are secret.
        return dict.fromkeys(payload, ENCRYPTED)
    stored = json.loads(job.payload)
    fields = {at[0] for at in encrypted_places(StoredValue(job.payload, job.payload_marks))}
    return {key: stored[key] if key in fields else value for key, value in payload.items()}


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_encryption.settings import EncryptionSettings

    return {"encryption": EncryptionSettings}


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {"keyring": "queuety_encryption.keyring:keyring_of"}


@hookimpl
def queuety_commands() -> "list[click.Command]":
    from queuety_encryption.command import keys

    return [keys]


@hookimpl
def queuety_check(app: Queuety) -> None:
    if app.settings.section("encryption").keys:
        app.part(app.plugins.provided("keyring"))  # It raises without the library.


@hookimpl
def queuety_worker_started(app: Queuety) -> None:
    if app.settings.section("encryption").keys:
        app.part(app.plugins.provided("keyring")).hand_on_digest_key()


@hookimpl(optionalhook=True)
def queuety_waits() -> dict[str, str | None]:
    return {"encryption": "Waiting for a worker that has the key to its secrets"}


@hookimpl(optionalhook=True)
def queuety_dashboard_job_panel(job: JobRecord) -> object:
    from queuety_dashboard import Page

    values = {"payload": job.stored_payload, "result": job.stored_result}
    places = [(name, *at) for name, value in values.items() for at in encrypted_places(value)]
    return Page("queuety_encryption:places.html", {"places": places}) if places else None
