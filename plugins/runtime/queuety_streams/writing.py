"""Stores what runs have appended, and deletes it with their jobs."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from queuety_core import Claim, Request, Transaction, is_failed_hook
from queuety_streams.layout import (
    CHUNK,
    HEADS,
    Append,
    Head,
    chunk_key,
    chunks_for,
    head_key,
    job_and_name,
)

_PAGE = 1000


def store_appends(tx: Transaction, requests: Sequence[Request]) -> None:
    """Leave out the runs that have lost their claim. A request without a body is a `flush`."""
    appends = [
        (each.claim, Append._make(each.body)) for each in requests if each.claim and each.body
    ]
    claimed = tx.claimed({claim[:2] for claim, _ in appends})
    by_head: dict[str, list[tuple[Claim, Append]]] = defaultdict(list)
    for claim, entry in appends:
        # The job that calls `failed()` is removed without a word to plugins, so it gets none.
        if claim[:2] in claimed and not is_failed_hook(claim.name):
            by_head[head_key(claim.id, entry.stream)].append((claim, entry))
    tx.cells.lock(by_head)
    heads = {key: Head.parse(tx.cells.cell(key).value) for key in by_head}
    tx.cells.lock(chunk_key(key, head.length // CHUNK) for key, head in heads.items())
    for key, head in heads.items():
        _extend(tx, key, head, by_head[key])


def remove_streams(tx: Transaction, job_ids: Collection[int]) -> None:
    """Delete these jobs' streams. Where no job has one, this costs one fruitless search."""
    for key, length in list(_heads_of(tx, job_ids)):
        for number in range(chunks_for(length)):
            tx.cells.write(chunk_key(key, number), None)
        tx.cells.write(key, None)


def _extend(tx: Transaction, key: str, head: Head, entries: Sequence[tuple[Claim, Append]]) -> None:
    offset = tx.now - time.monotonic()
    added: dict[str, list[str]] = defaultdict(list)
    for claim, entry in entries:
        if claim.token == head.token and entry.sequence <= head.sequence:
            continue
        head.token, head.sequence = claim.token, entry.sequence
        head.is_full = head.is_full or entry.text is None or head.size + entry.size > entry.cap
        if not head.is_full:
            text = f"[{claim.attempts + 1},{entry.at + offset:.3f},{entry.text}]"
            added[chunk_key(key, head.length // CHUNK)].append(text)
            head.length, head.size = head.length + 1, head.size + entry.size
    for number, (chunk, texts) in enumerate(added.items()):
        # Only the first can have entries already. They are joined as text, to save parsing them.
        earlier = None if number else tx.cells.cell(chunk).value
        tx.cells.write(chunk, f"{earlier[:-1] + ',' if earlier else '['}{','.join(texts)}]")
    tx.cells.write(key, json.dumps(vars(head)))


def _heads_of(tx: Transaction, job_ids: Collection[int]) -> Iterator[tuple[str, int]]:
    """Yield the key and the length of each of the jobs' streams."""
    left, after = sorted(job_ids, reverse=True), ""
    while left:
        page = tx.scan(HEADS, after=max(after, head_key(left[-1], "")), limit=_PAGE)
        wanted = set(left)
        yield from (
            (key, it["length"]) for key, it in page.items() if job_and_name(key)[0] in wanted
        )
        if len(page) < _PAGE:
            return
        reached, _ = job_and_name(after := next(reversed(page)))
        left = [job for job in left if job >= reached]
