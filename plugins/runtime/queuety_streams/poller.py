"""One thread that reads for all the followers of a stream, so that they share one connection."""

import contextlib
import functools
import itertools
import operator
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import InvalidStateError
from typing import NamedTuple, Protocol

from queuety_core import DatabaseUnavailable, Query, Queuety, State, StreamEntry

_POLL_SECONDS = 0.025
_IDLE_SECONDS = 1.0
"""The thread ends when nobody has waited for this long."""
_OUTAGE_SECONDS = 30.0
_OUTAGE_POLL_SECONDS = 0.5
_BATCH = 1000
"""The most entries that a follower is given at once."""
_MOST_READ = 5 * _BATCH


class Position(NamedTuple):
    """How far a follower has read."""

    job_id: int
    after: int


class Ending(NamedTuple):
    """How a job's stream came to an end."""

    state: State | None
    """None if the job does not exist."""
    is_full: bool


class News(NamedTuple):
    """What follows a position. It has an `ending` if no entry will come after these."""

    entries: Sequence[StreamEntry] = ()
    ending: Ending | None = None


class Answer(Protocol):
    """The future that a follower waits on, from `concurrent.futures` or from `asyncio`."""

    def done(self) -> bool: ...
    def set_result(self, result: News, /) -> None: ...
    def set_exception(self, exception: BaseException, /) -> None: ...


_Replies = list[tuple[Answer, News | Exception]]

Schedule = Callable[[Callable[[], None]], object]
"""Has a function called where the answer may be set, which for asyncio is on its loop."""


class _Request(NamedTuple):
    position: Position
    answer_by: float
    answer: Answer
    schedule: Schedule


_lock = threading.Lock()
_pollers: dict[tuple[Queuety, str], "_Poller"] = {}


def ask(
    app: Queuety,
    stream: str,
    position: Position,
    patience: float,
    answer: Answer,
    schedule: Schedule = operator.call,
) -> None:
    """Ask for news. The answer is set when there is some, or empty after `patience` seconds."""
    request = _Request(position, time.monotonic() + patience, answer, schedule)
    with _lock:
        if (app, stream) not in _pollers:
            _pollers[app, stream] = _Poller(app, stream)
        _pollers[app, stream].requests.append(request)


class _Poller:
    """Answers one stream's requests. However many there are, a round makes about three reads."""

    def __init__(self, app: Queuety, stream: str) -> None:
        self.requests: list[_Request] = []
        self._app = app
        self._stream = stream
        threading.Thread(target=self._run, name=f"queuety-{stream}", daemon=True).start()

    def _run(self) -> None:
        waiting: list[_Request] = []
        asked_at = reached_at = time.monotonic()
        while True:
            with _lock:
                waiting = [r for r in (*waiting, *self.requests) if not r.answer.done()]
                self.requests.clear()
                began = time.monotonic()
                asked_at = began if waiting else asked_at
                if began - asked_at > _IDLE_SECONDS:
                    del _pollers[self._app, self._stream]
                    return
            positions = {request.position for request in waiting}
            news: Mapping[Position, News | Exception]
            try:
                news = _news_at(self._app, self._stream, positions)
                reached_at = began
            except Exception as error:
                news = {}
                if isinstance(error, DatabaseUnavailable) and began - reached_at < _OUTAGE_SECONDS:
                    time.sleep(_OUTAGE_POLL_SECONDS)
                else:
                    news = dict.fromkeys(positions, error)
            waiting = _answer(waiting, news)
            time.sleep(max(began + _POLL_SECONDS - time.monotonic(), _POLL_SECONDS / 5))


def _news_at(app: Queuety, stream: str, positions: set[Position]) -> dict[Position, News]:
    """Return the news for those positions that have any."""
    if not (ids := list({position.job_id for position in positions})):
        return {}
    # States first: a job's entries are stored before its ending, so the lengths are then final.
    rows = app.select(Query(ids=ids))
    states = {row.id: State(row.status) if row.finished_at else State.PENDING for row in rows}
    infos = {info.job_id: info for info in app.streams.named(stream, ids)}
    lengths = defaultdict(int, {job_id: info.length for job_id, info in infos.items()})
    unread = {
        place: range(place.after + 1, min(lengths[place.job_id], place.after + _BATCH) + 1)
        for place in positions
    }
    found = _read(app, stream, {place: numbers for place, numbers in unread.items() if numbers})
    news = {}
    for place in positions:
        entries, state = found.get(place, []), states.get(place.job_id)
        if state is not State.PENDING and place.after + len(entries) >= lengths[place.job_id]:
            is_full = place.job_id in infos and infos[place.job_id].is_full
            news[place] = News(entries, Ending(state, is_full))
        elif entries:
            news[place] = News(entries)
    return news


def _read(
    app: Queuety, stream: str, wanted: dict[Position, range]
) -> dict[Position, list[StreamEntry]]:
    """Read the entries, in several goes if many followers are far behind."""
    places = sorted(wanted)
    totals = itertools.accumulate(len(wanted[place]) for place in places)
    goes: dict[int, list[Position]] = defaultdict(list)
    for place, total in zip(places, totals, strict=True):
        goes[total // _MOST_READ].append(place)
    found: dict[Position, list[StreamEntry]] = {}
    for some in goes.values():
        read = app.streams.read_many(stream, [(place.job_id, wanted[place]) for place in some])
        found |= zip(some, read, strict=True)
    return found


def _answer(
    requests: Sequence[_Request], news: Mapping[Position, News | Exception]
) -> list[_Request]:
    """Answer those that have news or are out of patience, and return the others.

    Waking an event loop from another thread is slow, so each is woken once for all its followers.
    """
    now, others = time.monotonic(), []
    replies: dict[Schedule, _Replies] = defaultdict(list)
    for request in requests:
        if request.position in news or request.answer_by <= now:
            replies[request.schedule].append((request.answer, news.get(request.position, News())))
        else:
            others.append(request)
    for schedule, its_replies in replies.items():
        with contextlib.suppress(RuntimeError):  # Its loop has been closed.
            schedule(functools.partial(_set_answers, its_replies))
    return others


def _set_answers(replies: _Replies) -> None:
    for answer, reply in replies:
        # A follower in another thread may give up at any moment, even after the check.
        with contextlib.suppress(InvalidStateError):
            if answer.done():
                continue
            if isinstance(reply, News):
                answer.set_result(reply)
            else:
                answer.set_exception(reply)


def _forget_threads() -> None:
    global _lock
    _lock = threading.Lock()
    _pollers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
