"""Takes and releases slots for running jobs, many requests to a transaction."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from queuety_core.model.rows import Claim
from queuety_core.storage.limit_state import Gate, Slot
from queuety_core.storage.unit_of_work import Ledger


class Take(NamedTuple):
    """A claim's request for several slots: all of them or none."""

    claim: Claim
    slots: Sequence[Slot]
    holds: Sequence[str]
    """Every key that the claim has asked to own. Settling releases these."""


class Release(NamedTuple):
    claim: Claim
    key: str


class Refusal(NamedTuple):
    """Why a `Take` got nothing: `key` had no room or, if that is None, the claim was lost."""

    key: str | None
    holders: tuple[int, ...] = ()


def exchange(
    ledger: Ledger, releases: Sequence[Release], takes: Sequence[Take]
) -> list[Refusal | None]:
    """Apply the releases, then answer each take in turn."""
    rows = [(t.claim.id, t.claim.token, json.dumps(t.holds) if t.holds else None) for t in takes]
    stale = ledger.superseded([take.claim for take in takes])
    claimed = ledger.store.amend(["holds"], rows, {}) if rows else {}
    keys = [release.key for release in releases] + [s.key for take in takes for s in take.slots]
    gates = ledger.gates(keys)
    for claim, key in releases:
        gates[key].release(claim.id, claim.token)
    live = {take.claim[:2] for take in takes if take.claim.id in claimed} - stale
    return [_take(gates, take) if take.claim[:2] in live else Refusal(None) for take in takes]


def _take(gates: dict[str, Gate], take: Take) -> Refusal | None:
    claim = take.claim
    for slot in take.slots:
        # A job woken by any key goes ahead at all of them, or two keys could pass it to and fro.
        if not gates[slot.key].admits(slot, claim.id, woken=claim.wait_key is not None):
            return Refusal(slot.key, tuple(map(int, gates[slot.key].state.holders)))
    for slot in take.slots:
        gates[slot.key].take(slot, claim.id, claim.token)
        if slot.key == claim.wait_key:
            gates[slot.key].keep_promise()
    return None
