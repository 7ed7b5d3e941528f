"""The one walk over a value that is to be written. It measures it, and finds its marks."""

import dataclasses
import enum
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from math import isfinite
from typing import TYPE_CHECKING, Any
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic

from queuety_codec.marks import TYPE_NAMES, Marks, json_key
from queuety_codec.places import (
    OPEN,
    SECRET_TYPES,
    SECRETS,
    SMALL_BITS,
    UNTYPED,
    Entries,
    Items,
    Model,
    Place,
    Record,
)
from queuety_codec.refusals import Refusal, TooLarge
from queuety_codec.rows import measure_rows
from queuety_codec.stand_ins import stood_for

if TYPE_CHECKING:
    from queuety_codec.vault import Vault

MAX_DEPTH = 100
_MOST_BITS = 14_000
"""Python reads an integer of up to 4,300 digits."""
_LEAST_FIELD = len('"a":0,')
_SLACK = 8
"""A serializer may shrink a value, so the walk gives up only at this many times the limit."""
_SEQUENCES = (list, tuple, set, frozenset, deque)
_WRITTEN_WHOLE = {int, Decimal, UUID, date}
"""Their text is the same under any model's config, and gives the value back."""


class Survey:
    """One walk. It raises `TooLarge` early, since writing a huge value could end the process."""

    __slots__ = ("_room", "_vault", "has_secrets", "is_doubtful", "stand_ins")

    def __init__(self, limit: int, vault: "Vault | None" = None) -> None:
        self._vault = vault
        self.has_secrets = False
        self._room = _SLACK * limit
        self.is_doubtful = False
        """Whether the value has a part of which only a comparison can tell if it comes back."""
        self.stand_ins: dict[int, Any] = {}
        """By a part's id, the value that it is to arrive as."""

    def of_fields(self, values: Mapping[str, Any], record: Record, depth: int) -> dict[str, Marks]:
        """Return the marks of each field that has any."""
        self._room -= _LEAST_FIELD * len(values)
        if values.keys() != record.places.keys():
            self.is_doubtful |= not record.required <= values.keys() <= record.places.keys()
        return self._of_parts(values.items(), record.places, OPEN, depth)

    def of_whole(self, value: Any, place: Place, depth: int = MAX_DEPTH) -> Marks | None:
        """Return the marks of a value, which may be `depth` levels deep."""
        return self._of_parts([("", value)], {}, place, depth).get("")

    def _of_parts(
        self,
        parts: Iterable[tuple[Any, Any]],
        places: Mapping[Any, Place],
        usual: Place,
        depth: int,
    ) -> dict[Any, Marks]:
        """Return marks by key. A key that is not in `places` has the `usual` one."""
        if depth < 0:
            raise Refusal(f"is nested deeper than {MAX_DEPTH} levels")
        found, size = {}, 0
        for key, value in parts:
            kind, place = type(value), places.get(key, usual) if places else usual
            if kind in place.plain:
                if kind is str:
                    size += len(value)
                elif kind is int and (bits := value.bit_length()) > SMALL_BITS:
                    if bits > _SLACK * _MOST_BITS:  # Writing it would take minutes.
                        raise Refusal("holds an integer of more than 4,300 digits", key)
                    size += bits // 4
                    self.is_doubtful |= bits > _MOST_BITS
            elif kind not in place.tests or not place.tests[kind](value):
                try:
                    if (holder := place.holders.get(kind)) is None:
                        marks = self._of_other(value, place, depth)
                    else:
                        marks = _WALKS[type(holder)](self, value, holder, depth - 1)
                except Refusal as refusal:
                    refusal.field = key  # The outermost is set last.
                    raise
                if marks:
                    found[key] = marks
        self._room -= size
        if self._room < 0:
            raise TooLarge
        return found

    def _of_items(self, value: Any, items: Items, depth: int) -> Marks | None:
        if items.each is UNTYPED and self._is_plain(value, depth):
            return None
        self._spend(len(value))
        if items.fixed is None and depth > 0 and (measure := measure_rows(value, items.each)):
            size, has_unset = measure
            self._spend(size)
            if not has_unset:
                return None
            found = {n: marks for n, it in enumerate(value) if (marks := _unset(it, it.__dict__))}
        else:
            self.is_doubtful |= items.fixed is not None and len(items.fixed) != len(value)
            found = self._of_parts(enumerate(value), items.fixed or {}, items.each, depth)
        if found and isinstance(value, set | frozenset):  # It is built before its marks apply.
            self.is_doubtful = True
        return _of_each(found, len(value))

    def _of_entries(self, value: Any, entries: Entries, depth: int) -> Marks | None:
        if entries.values is UNTYPED and str in entries.keys.plain and self._is_plain(value, depth):
            return None
        self._spend(len(value))
        of_keys = _of_each(self._of_parts(zip(value, value), {}, entries.keys, depth), len(value))  # noqa: B905
        marks = _of_each(self._of_parts(value.items(), {}, entries.values, depth), len(value))
        if of_keys:
            self.is_doubtful |= of_keys != {"each": {"is": "int"}}  # Others may clash in JSON.
            marks["keys"] = of_keys
        return marks

    def _of_record(self, value: Any, record: Record, depth: int) -> Marks | None:
        if type(value) is not dict:
            value = {name: getattr(value, name, None) for name in record.places}
        found = self.of_fields(value, record, depth)
        return {"in": found} if found else None

    def _of_model(self, model: Any, record: Model, depth: int) -> Marks | None:
        fields, places = model.__dict__, record.places
        self._room -= _LEAST_FIELD * len(fields)
        if fields.keys() != places.keys() or model.__pydantic_extra__:
            # It has extra keys, cached or missing fields, or a class that the schema does not name.
            self.is_doubtful |= record.others is not None
            written = {name for name, it in type(model).model_fields.items() if not it.exclude}
            fields = {name: item for name, item in fields.items() if name in written}
            parts = {**(model.__pydantic_extra__ or {}), **fields}
            found = self._of_parts(parts.items(), places, record.others or OPEN, depth)
        else:
            found = self._of_parts(fields.items(), places, OPEN, depth)
        if model.__pydantic_root_model__:  # It is no level of its own in JSON.
            return found.get("root")
        return {"in": found, **_unset(model, fields)} if found else _unset(model, fields)

    def _of_other(self, value: Any, place: Place, depth: int) -> Marks | None:
        """Return the marks of a value that is not simply of one of its place's types."""
        kind, marks = type(value), None
        if kind in (datetime, time):
            marks = self._of_moment(value, place)
        elif not (place.is_untyped and kind in _WRITTEN_WHOLE):
            if isinstance(value, SECRETS):
                return self._of_secret(value, place, depth - 1)
            if isinstance(value, Sequence) and len(value) > self._room:  # As a `range` may be.
                raise TooLarge
            if (other := stood_for(value, place)) is not value:
                self.is_doubtful, self.stand_ins[id(value)] = True, other
                return self.of_whole(other, place, depth)
            if place.is_untyped and kind not in TYPE_NAMES:
                problem = f"holds a {kind.__name__}, which only an annotation could read back"
                raise Refusal(f"{problem}. Annotate its type, or convert it to a standard one")
            marks = self._of_stranger(value, place, depth - 1)
        return {"is": TYPE_NAMES[kind], **(marks or {})} if place.is_untyped else marks

    def _of_secret(self, secret: Any, place: Place, depth: int) -> Marks | None:
        """Its place is also that of what it holds."""
        self.has_secrets = self.is_doubtful = True
        if not (self._vault and self._vault.keyring):
            return None  # These marks may quote the secret, so only a box can hold them.
        inner: Marks | None
        if type(content := secret.get_secret_value()) is bytes:
            self._spend(len(content))
            inner = {"bytes": content.hex()}
        else:
            inner = self.of_whole(content, place, depth)
        if not place.is_untyped:
            return {"secret": inner} if inner else None
        name = next(name for name, kind in SECRET_TYPES.items() if isinstance(secret, kind))
        return {"is": name, "secret": inner or {}}

    def _of_moment(self, moment: datetime | time, place: Place) -> Marks:
        marks: Marks = {"fold": 1} if moment.fold else {}
        if isinstance(zone := moment.tzinfo, ZoneInfo) and zone.key:
            marks["zone"] = zone.key
        offset = moment.utcoffset() or timedelta()
        is_kept = zone is None or (
            _is_installed(zone) if "zone" in marks else zone.utcoffset(None) is not None
        )
        is_whole = not offset.total_seconds() % 60 and (zone is None or type(moment) is datetime)
        is_expected = place.is_untyped or type(moment) in place.tests
        self.is_doubtful |= not (is_kept and is_whole and is_expected)
        return marks

    def _of_stranger(self, value: Any, place: Place, depth: int) -> Marks | None:
        """Walk what the schema does not describe, since it has a size, and may hold marks."""
        within = UNTYPED if place.is_untyped else OPEN
        self.is_doubtful |= place is not within
        if isinstance(value, _SEQUENCES):
            return self._of_items(value, Items(within), depth)
        if isinstance(value, Mapping):
            return self._of_entries(value, Entries(Place({str}), within), depth)
        if isinstance(value, pydantic.BaseModel):
            return self._of_model(value, Model(), depth)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            places = {field.name: OPEN for field in dataclasses.fields(value)}
            return self._of_record(value, Record(places), depth)
        self.is_doubtful |= not isinstance(value, enum.Enum)
        if isinstance(value, Iterator):  # Writing one would use it up, and may never end.
            raise Refusal(f"holds a {type(value).__name__}. Make a list of it")
        if isinstance(value, str | bytes | bytearray):
            self._spend(len(value))
        return None

    def _is_plain(self, value: Any, depth: int) -> bool:
        try:
            self._room = room_after([value], self._room, depth + 1)
        except NotPlain:
            return False
        return True

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise TooLarge


_WALKS: dict[type, Callable[[Survey, Any, Any, int], Marks | None]] = {
    Items: Survey._of_items,
    Entries: Survey._of_entries,
    Record: Survey._of_record,
    Model: Survey._of_model,
}


class NotPlain(Exception):
    """The value is more than JSON can say, or past a limit, so it needs a whole `Survey`."""


def room_after(items: Collection[Any], room: int, depth: int) -> int:
    """Take the size of plain JSON values from `room`, in a third of the time of a `Survey`."""
    room -= len(items)
    if room < 0 or depth < 0:
        raise NotPlain
    for item in items:
        kind = type(item)
        if kind is str:
            room -= len(item)
        elif kind is dict:
            for key in item:
                if type(key) is not str:
                    raise NotPlain
                room -= len(key)
            room = room_after(item.values(), room, depth - 1)
        elif kind is int:
            if item.bit_length() > SMALL_BITS:
                raise NotPlain
        elif kind is list:
            room = room_after(item, room, depth - 1)
        elif not (isfinite(item) if kind is float else kind is bool or item is None):
            raise NotPlain
    if room < 0:
        raise NotPlain
    return room


def _unset(model: Any, fields: Collection[str]) -> Marks:
    given = model.__pydantic_fields_set__
    return {} if given.issuperset(fields) else {"unset": [it for it in fields if it not in given]}


def _is_installed(zone: Any) -> bool:
    """Whether its key leads to this zone. One that was read from a file may have any key."""
    try:
        return ZoneInfo(zone.key) is zone
    except (LookupError, ValueError):
        return False


def _of_each(found: dict[Any, Marks], parts: int) -> Marks:
    """Return the marks of a container's parts, said once if they are the same for all."""
    if not found:
        return {}
    marks = [*found.values()]
    if marks.count(marks[0]) == parts:
        return {"each": marks[0]}
    return {"in": {json_key(key): part for key, part in found.items()}}
