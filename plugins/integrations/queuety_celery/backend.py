"""The result backend for `queuety://`. Results, groups and chords are cells."""

import functools
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from typing import Any

from celery import exceptions, states
from celery.app.task import Context
from celery.backends.base import KeyValueStoreBackend
from celery.result import ResultSet
from kombu.exceptions import EncodeError
from kombu.utils.encoding import bytes_to_str
from kombu.utils.url import url_to_parts

from queuety_celery import chords, in_bulk, sending
from queuety_celery.broker import is_our_broker, refuse_address
from queuety_celery.keys import key
from queuety_celery.messages import packed, refuse_too_large, unpacked
from queuety_celery.writes import Writes, store
from queuety_core import InvalidState, PayloadError, ambient_app

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.1
_INTERVAL = 0.5
_KEYS_AT_ONCE = 5000


class Backend(KeyValueStoreBackend):  # type: ignore[misc]
    key_t = staticmethod(bytes_to_str)
    task_keyprefix, group_keyprefix, chord_keyprefix = "task:", "group:", "chord:"
    supports_native_join = supports_autoexpire = True
    supports_result_compression = supports_failure_expires = True

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        address = url_to_parts(self.url or "queuety://")
        refuse_address(address.hostname, address.path)

    def _add_global_keyprefix(self) -> None:
        """The queue's database is the application's own, and workers find results by id."""

    def __reduce__(self, args: Any = (), kwargs: Any = None) -> Any:
        return super().__reduce__(args, {**(kwargs or {}), "url": self.url})

    # Cells

    def get(self, name: str) -> Any:
        known = in_bulk.read_ahead.get() or {}
        return known[name] if name in known else self.mget([name])[0]

    def read_results(self, task_ids: Iterable[str]) -> dict[str, Any]:
        names = [*map(self.get_key_for_task, task_ids)]
        return dict(zip(names, self.mget(names), strict=True))

    def mget(self, names: Sequence[str]) -> list[Any]:
        keys, app = [key("result", name) for name in names], ambient_app()
        found: dict[str, Any] = {}
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            found |= app.read_many(keys[start : start + _KEYS_AT_ONCE])
        if waiting := sending.held():
            found |= {name: text and json.loads(text) for name, text, *_ in waiting.cells}
        return [unpacked(cell) if (cell := found.get(each)) else None for each in keys]

    def set(self, name: str, value: str | bytes) -> None:
        self._write(key("result", name), json.dumps(packed(value)), self.expires, False)

    def delete(self, name: str) -> None:
        self._write(key("result", name), None, None, False)

    def _write(self, *cell: Any) -> None:
        with sending.writing(ambient_app()) as writes:
            writes.cells.append(cell)

    def _store_result(
        self, task_id: str, result: Any, state: str, traceback: Any = None, request: Any = None
    ) -> Any:
        if (
            state == states.SUCCESS
            and isinstance(request, Context)
            and sending.held()
            and self._zone
        ):
            meta = _plain_success(result, request, self._zone)
        else:
            meta = self._get_result_meta(result, state, traceback, request)
        meta["task_id"] = task_id = str(bytes_to_str(task_id))
        text = self.as_cell(meta, state, status=state)
        seconds = self.expires
        if state == states.FAILURE and (own := self.app.conf.get("result_failure_expires")):
            seconds = self.prepare_expires(own)
        name = key("result", self.get_key_for_task(task_id))
        self._write(*(cell := (name, text, seconds, state != states.SUCCESS)))
        if state == states.FAILURE and getattr(request, "errbacks", None) and sending.held():
            # Celery calls most errbacks next, in this process, and they may tell others to look.
            sending.at_once(ambient_app(), lambda tx: store(tx, [Writes([cell])]))
        return result

    @functools.cached_property
    def _zone(self) -> tzinfo | None:
        """That of a result's date, unless results are extended and so need Celery's own code."""
        return None if self.app.conf.result_extended else self.app.timezone

    def as_cell(self, value: Any, state: str, /, **beside: Any) -> str:
        """Encode a task's result. If that raises, Celery stores a failure in its place."""
        try:
            text = json.dumps(beside | packed(self.encode(value)))
            if state not in states.EXCEPTION_STATES:
                refuse_too_large(ambient_app(), text, "The task's result")
        except (EncodeError, PayloadError) as error:
            found = sending.hold.get()
            if found and state == states.SUCCESS and not found.depth:
                found.writes = Writes()  # Its callbacks were sent first, and must not run.
            raise EncodeError(str(error)) if isinstance(error, PayloadError) else error from None
        return text

    # Waiting

    def wait_for_pending(
        self,
        result: Any,
        timeout: float | None = None,
        interval: float | None = _INTERVAL,
        on_message: Any = None,
        on_interval: Any = None,
        callback: Any = None,
        propagate: bool = True,
        **_: Any,
    ) -> Any:
        for _id, meta in self.get_many(
            [result.id], timeout, interval, True, on_message, on_interval
        ):
            if on_interval and meta["status"] in states.PROPAGATE_STATES:
                on_interval()  # It raises a parent's own exception, which is the true cause.
            result._maybe_set_cache(meta)
        return result.maybe_throw(propagate=propagate, callback=callback)

    def iter_native(
        self,
        result: Any,
        timeout: float | None = None,
        interval: float | None = _INTERVAL,
        no_ack: bool = True,
        on_message: Callable[[Any], object] | None = None,
        on_interval: Callable[[], object] | None = None,
    ) -> Iterator[tuple[str, Any]]:
        """Yield a group's results. If a step before it has failed, none of them will come."""
        yield from ((it.id, it.results) for it in result.results if isinstance(it, ResultSet))
        left = dict.fromkeys(it.id for it in result.results if not isinstance(it, ResultSet))
        steps = [it.id for it in in_bulk.parents_of(result) if not isinstance(it, ResultSet)]

        def tell(meta: Any) -> None:
            if on_message and meta["task_id"] not in steps:
                on_message(meta)

        coming = self.get_many([*left, *steps], timeout, interval, no_ack, tell, on_interval)
        while left:
            id, meta = next(coming)
            if id in left:
                del left[id]
                yield id, meta
            elif meta["status"] in states.PROPAGATE_STATES:
                yield from ((each, meta | {"task_id": each}) for each in left)
                return

    def get_many(
        self,
        task_ids: Iterable[str],
        timeout: float | None = None,
        interval: float | None = _INTERVAL,
        no_ack: bool = True,
        on_message: Callable[[Any], object] | None = None,
        on_interval: Callable[[], object] | None = None,
        max_iterations: int | None = None,
        READY_STATES: Any = states.READY_STATES,
    ) -> Iterator[tuple[str, Any]]:
        """Yield results as they come. It looks often at first, and less as the wait goes on."""
        self._ensure_not_eager()
        last_seen: dict[str, Any] = dict.fromkeys(task_ids)
        interval = interval or _INTERVAL
        sending.send_held({key("id", id) for id in last_seen})
        began = called_at = time.monotonic()
        while True:
            ids, asked_at = list(last_seen), time.monotonic()
            values = self.read_results(ids).values()
            took = time.monotonic() - asked_at
            for id, value in zip(ids, values, strict=True):
                if value is not None and value != last_seen[id]:
                    last_seen[id], meta = value, self.decode_result(value)
                    if on_message:
                        on_message(meta)
                    if meta["status"] in READY_STATES:
                        del last_seen[id]
                        yield id, meta
            waited = (now := time.monotonic()) - began
            if not last_seen or (max_iterations and waited >= (max_iterations - 1) * interval):
                return
            _refuse_endless_wait(last_seen)
            is_over = timeout is not None and waited >= timeout
            if on_interval and (is_over or now - called_at >= interval):
                on_interval()
                called_at = time.monotonic()
            if is_over:
                raise exceptions.TimeoutError("The operation timed out.")
            pause = min(max(waited / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            time.sleep(min(max(pause, 2 * took), interval, (timeout or waited + interval) - waited))

    # Chords

    def apply_chord(self, header_result_args: Any, body: Any, **options: Any) -> None:
        if not is_our_broker(self.app):  # Then no worker would run the job that joins.
            super().apply_chord(header_result_args, body, **options)
        else:
            chords.keep_shape(self, *header_result_args)

    def set_chord_size(self, group_id: str, chord_size: int | None) -> None:
        if is_our_broker(self.app):
            sending.note_chord_size(ambient_app(), group_id, chord_size)

    def add_to_chord(self, chord_id: str, result: Any) -> None:
        self.set_chord_size(chord_id, None)

    def on_chord_part_return(self, request: Any, state: str, result: Any, **_: Any) -> None:
        if request.group and request.id and (sending.held() or is_our_broker(self.app)):
            part = chords.part_of(self, request, state, result)
            with sending.writing(ambient_app()) as writes:
                writes.parts.append(part)


def _plain_success(result: Any, request: Any, zone: tzinfo) -> dict[str, Any]:
    """Describe a result as Celery does. Its own way reads settings, which is slow."""
    family = {"group_id": request.group, "parent_id": request.parent_id}
    return {
        "status": states.SUCCESS,
        "result": result,
        "traceback": None,
        "children": [child.as_tuple() for child in request.children],
        "date_done": datetime.now(zone).isoformat(),
    } | {name: id for name, id in family.items() if id}


def _refuse_endless_wait(task_ids: Iterable[str]) -> None:
    app = ambient_app()
    for id in task_ids:
        if sending.is_uncommitted(app, key("id", id)):
            raise InvalidState(
                f"Task {id} was sent in a transaction that is still open, so it cannot start. "
                "Wait for its result after the atomic() block."
            )
