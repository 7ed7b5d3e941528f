"""The reading half of a `Store`. It reads in pages, since the server runs one script at a time."""

import abc
import itertools
import json
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from queuety_core import LONG_TEXTS, AttemptRow, Cell, Grouping, JobRow, Lock, Query
from queuety_redis.plans import Condition, in_order, plan_for
from queuety_redis.rows import Fields, as_cells, as_row, id_text
from queuety_redis.server import Reply

PAGE = 1000


class Reads(abc.ABC):
    """Reads what is committed. A base of the driver and of its transactions."""

    @abc.abstractmethod
    def _read(self, operation: str, *arguments: Any) -> Reply: ...

    def select(self, query: Query, *, lock: Lock = "no", bodies: bool = True) -> list[JobRow]:
        return [*map(as_row, self._stored(query, "no", bodies))]

    def ids_containing(self, query: Query, column: str, texts: Sequence[str]) -> list[int]:
        search = Condition(column, "contains_any", texts)
        return [job["id"] for job in self._stored(query, "no", False, also=[search])]

    def count(self, query: Query, by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
        query = replace(query, order=None, limit=None)
        if not (plan := plan_for(query)).can_count(by):
            return counted(self._walk(query, "no", False), by)
        counts: Counter[tuple[Any, ...]] = Counter()
        for part in self._read("count", plan.to_send(), dict.fromkeys(by, True)).value:
            counts[tuple(map(part.get, by))] += part["n"]
        return dict(+counts)

    def history(self, ids: Sequence[int]) -> list[AttemptRow]:
        texts = [*map(id_text, dict.fromkeys(ids))]
        pages = [self._read("history", texts[at : at + PAGE]) for at in range(0, len(texts), PAGE)]
        return [AttemptRow(*json.loads(text)) for page in pages for text in page.value]

    def next_due(self) -> float | None:
        seconds = self._read("next_due").value
        return None if seconds is False else float(seconds)

    def read_cells(self, keys: Sequence[str], *, lock: bool = False) -> list[Cell]:
        return as_cells(self._read("read_cells", sorted(set(keys)), False).value) if keys else []

    def scan_cells(
        self, prefix: str, *, after: str = "", limit: int, expired_by: float | None = None
    ) -> list[Cell]:
        return [*itertools.islice(self._stored_cells(prefix, after, limit, expired_by), limit)]

    def _stored_cells(
        self, prefix: str, after: str, wanted: int, expired_by: float | None
    ) -> Iterator[Cell]:
        size, first, offset = min(wanted, PAGE), max(prefix, after + "\0"), 0
        while True:
            if expired_by is None:
                reply = self._read("scan_cells", prefix, first, size)
            else:
                reply = self._read("expired_cells", repr(float(expired_by)), offset, size)
            cells = as_cells(reply.value)
            yield from (cell for cell in cells if cell.key.startswith(prefix) and cell.key > after)
            if len(cells) < size:
                return
            size, first, offset = min(4 * size, PAGE), cells[-1].key + "\0", offset + size

    def _stored(
        self,
        query: Query,
        lock: Lock,
        bodies: bool,
        ignored: Container[int] = (),
        also: Sequence[Condition] = (),
    ) -> list[Fields]:
        """Return the committed jobs that match, as if the `ignored` ones did not exist."""
        if query.order not in (None, plan_for(query).order):
            unordered = replace(query, order=None, limit=None, most_bytes=None)
            return in_order(self._stored(unordered, lock, bodies, ignored, also), query)
        # A job that changes between two pages can come twice.
        found: dict[int, Fields] = {}
        room = query.most_bytes
        for job in self._walk(query, lock, bodies, also) if query.limit != 0 else ():
            if job["id"] not in ignored:
                found[job["id"]] = job
                if room and (room := room - sum(len(job.get(n) or "") for n in LONG_TEXTS)) <= 0:
                    break
            if len(found) == query.limit:
                break
        return [*found.values()]

    def _walk(
        self, query: Query, lock: Lock, bodies: bool, also: Sequence[Condition] = ()
    ) -> Iterator[Fields]:
        """Yield the matches in their index's order. The limit only sizes the pages."""
        plan = plan_for(query).to_send()
        plan["conditions"] = [*plan["conditions"], *also]
        ids = sorted(set(query.ids or ()), reverse=plan["is_reversed"])
        limit = min(query.limit or PAGE, PAGE)
        page: dict[str, Any] = {"limit": limit, "size": limit}
        position = 0
        while query.ids is None or position < len(ids):
            page["ids"] = [id_text(job) for job in ids[position : position + PAGE]]
            reply = self._read("select", plan, page, lock, bodies)
            found, jobs = reply.value, reply.rows
            for job, text in zip(jobs, found["ids"], strict=True):
                job["id"] = int(text)
            if bodies:
                payloads, results = reply.texts(found["payloads"]), reply.texts(found["results"])
                for job, payload, result in zip(jobs, payloads, results, strict=True):
                    job.update(payload=payload, result=None if result is False else result)
            yield from jobs
            if query.ids is None and (plan["source"] == "unique" or not found["cursor"]):
                return
            position += found["examined"]
            page.update(cursor=found["cursor"], size=min(8 * page["size"], PAGE))
            if len(jobs) == page["limit"]:  # The caller has passed over some, and wants more.
                page["limit"] = min(2 * page["limit"], PAGE)


def counted(jobs: Iterable[Fields], by: Sequence[Grouping]) -> dict[tuple[Any, ...], int]:
    def value(job: Fields, name: Grouping) -> Any:
        if name != "minute":
            return job.get(name)
        return None if job.get("finished_at") is None else int(job["finished_at"] // 60)

    return dict(Counter(tuple(value(job, name) for name in by) for job in jobs))
