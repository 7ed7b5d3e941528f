"""The secrets that a run has been told of, such as those that were decrypted for it."""

import threading
import weakref
from collections.abc import Iterable

from queuety_core import Claim, InvalidState, Run, current
from queuety_masking.repeats import Repeats, without


class _Known:
    """Those of one claim. They are forgotten with its run and their holders."""

    def __init__(self) -> None:
        self.repeats = Repeats((), are_certain=True)


_by_claim: "weakref.WeakValueDictionary[object, _Known]" = weakref.WeakValueDictionary()
_lock = threading.RLock()


def mask_in_this_run(secrets: Iterable[str], holders: Iterable[object] = ()) -> None:
    """Have the running job, if there is one, mask these in all that it says from here on.

    A job may be built under one `Run` and handled under another, as a chunk's members are. So its
    claim keeps the secrets for as long as any of their `holders` lives.
    """
    try:
        run = current()
    except InvalidState:
        return
    if "masking" in run.plugins.loaded:
        with _lock:
            (known := run.part(_known_to)).repeats.add(secrets)
        for holder in holders:
            weakref.finalize(holder, id, known)  # Until then it refers to `known`.


def masked(text: str, secrets: Iterable[str]) -> str:
    """Return the text with a mask wherever it repeats one of these."""
    return without(Repeats(secrets, are_certain=True).find(text), text)


def without_those_of(claim: Claim, text: str) -> str:
    known = _by_claim.get(claim[:2])
    return without(known.repeats.find(text), text) if known else text


def without_any(text: str) -> str:
    """For a thread that a job has started, which does not know whose it is."""
    with _lock:
        everyones = [*_by_claim.values()]
    return without((span for known in everyones for span in known.repeats.find(text)), text)


def _known_to(run: Run) -> _Known:
    return _by_claim.setdefault(run.claim[:2], _Known())
