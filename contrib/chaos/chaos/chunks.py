"""The chunked job. A call records a run for each of its members."""

import os
import time
from dataclasses import dataclass

from chaos import journal
from chaos.plan import CHUNK, Fate
from queuety_chunks import chunked
from queuety_core import Fail, current

MEMBER = "chaos.chunks.Member"


@dataclass
class Item:
    n: int
    fate: Fate
    family: None = None


def complaint(n: int) -> str:
    return f"Item {n} is bad."


def _failed(items: list[Item]) -> None:
    journal.record_failed_hook(items[0].n)


@chunked(name=MEMBER, size=CHUNK, wait=0.05, max_attempts=50, backoff=0.2, failed=_failed)
def member(items: list[Item]) -> list[list[float] | Exception]:
    taken, claims = journal.taken_up(), current().together or [current().claim]
    fates = {
        journal.record_start(item.n, taken, claim): _fate_now(item, claim.attempts)
        for item, claim in zip(items, claims, strict=True)
    }
    time.sleep(0.005)
    for run, fate in fates.items():
        if fate == "crashes":
            journal.record_end(run, "crashed")
            os._exit(9)
    if "raises" in fates.values():
        for run in fates:
            journal.record_end(run, "raised" if len(fates) == 1 else "spoiled")
        raise ValueError("An item has spoiled the call.")
    return [_result(run, fate) for run, fate in fates.items()]


def _fate_now(item: Item, attempts: int) -> Fate:
    return "succeeds" if attempts and item.fate != "fails" else item.fate


def _result(run: journal.Run, fate: Fate) -> list[float] | Exception:
    if fate == "succeeds":
        journal.record_end(run, "returned")
        return run.mark
    journal.record_end(run, "raised")
    return (Fail if fate == "fails" else ValueError)(complaint(run.n))
