"""Marks say what JSON cannot, and this gives it back to a value that was read.

They are a tree that follows the value's JSON wherever there is something to say:

| Key | Says |
|---|---|
| `in`, `each` | The marks of some parts, by field, key or index; or those of every part |
| `keys` | The same for a dict's keys |
| `is` | The type of a value that has no annotation |
| `zone`, `fold` | A time's named zone, and that it is the second of two that read alike |
| `unset` | The fields of a model, or the parameters of a call, that were not given |
| `secret` | The marks of what a secret holds, or its exact `bytes` |
| `encrypted` | Where the secrets are, and their ciphertext: see `vault.py` |
"""

import base64
from collections import deque
from collections.abc import Callable, Mapping, MutableMapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic
import pydantic_core

from queuety_codec.places import OPEN, SECRET_TYPES, SECRETS, Model, Record
from queuety_codec.stand_ins import writable_for

Marks: TypeAlias = dict[str, Any]

# The names are stored, so a change to one needs a migration.
_TYPES: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "bool": (bool, "true".__eq__),
    "int": (int, int),
    "float": (float, float),
    "bytes": (bytes, base64.urlsafe_b64decode),
    "decimal": (Decimal, Decimal),
    "uuid": (UUID, UUID),
    "path": (type(Path()), Path),
    "date": (date, date.fromisoformat),
    "datetime": (datetime, datetime.fromisoformat),
    "time": (time, time.fromisoformat),
    "timedelta": (timedelta, pydantic_core.SchemaValidator({"type": "timedelta"}).validate_python),
    "tuple": (tuple, tuple),
    "set": (set, set),
    "frozenset": (frozenset, frozenset),
}
TYPE_NAMES = {kind: name for name, (kind, _) in _TYPES.items()}
_CONTAINERS = ("tuple", "set", "frozenset")


def json_form_of(value: Any, by_alias: bool = True) -> Any:
    """Return the plain JSON that pydantic writes for a value, when it is given no annotation."""
    return pydantic_core.to_jsonable_python(
        value, by_alias=by_alias, bytes_mode="base64", inf_nan_mode="strings", fallback=_text_for
    )


def json_key(key: Any) -> str:
    """Return the text that a key or an index is written as."""
    return key if type(key) is str else str(*json_form_of({key: None}))


class Restorer:
    """Applies marks. Where the code has changed, and a mark fits nothing, it is passed over."""

    def __init__(self, records: Mapping[type, Record], sets: Mapping[int, list[Any]]) -> None:
        """`sets` gives the items of each set, by its id, in the order of its JSON."""
        self._records = records
        self._sets = sets

    def restored(self, value: Any, marks: Marks) -> Any:
        """Return the value with its marks. What can be changed in place is."""
        if "secret" in marks:
            return self._secret(value, marks)
        if type(record := self._records.get(type(value))) is Model and record.written:
            return self._model(value, record, marks)
        if isinstance(value, pydantic.RootModel):
            vars(value)["root"] = self.restored(value.root, marks)
            return value
        if "in" in marks or "each" in marks or "keys" in marks or "unset" in marks:
            value = self._holder(value, marks)
        if (name := marks.get("is")) and type(value) is (list if name in _CONTAINERS else str):
            value = _TYPES[name][1](value)
        return _in_its_zone(value, marks) if isinstance(value, datetime | time) else value

    def _secret(self, value: Any, marks: Marks) -> Any:
        kind, inner = SECRET_TYPES.get(marks.get("is", "")), marks["secret"]
        if isinstance(value, SECRETS):
            kind, value = type(value), value.get_secret_value()
        content = bytes.fromhex(inner["bytes"]) if "bytes" in inner else self.restored(value, inner)
        return kind(content) if kind else content

    def _model(self, model: Any, record: Record, marks: Marks) -> Any:
        given = model.__pydantic_fields_set__
        for key, part in marks["in"].items() if "in" in marks else ():
            name = record.field_of(key) or key
            fields = model.__dict__ if name in record.places else model.model_extra or {}
            if name in fields and name in given:  # A default is the class's, and not from the JSON.
                fields[name] = self.restored(fields[name], part)
        for key in marks.get("unset", ()):
            given.discard(key if key in record.places else record.field_of(key))
        return model

    def _holder(self, value: Any, marks: Marks) -> Any:
        if isinstance(value, pydantic.BaseModel):  # A validator has made one that has no record.
            return self._model(value, Model(dict.fromkeys(vars(value), OPEN)), marks)
        if isinstance(value, MutableMapping):
            return self._mapping(value, marks)
        if isinstance(value, list | tuple | set | frozenset | deque):
            return self._sequence(value, marks)
        for key, part in marks.get("in", {}).items():
            name = self._records.get(type(value), Record()).field_of(key) or key
            if name in getattr(value, "__dataclass_fields__", ()):
                object.__setattr__(value, name, self.restored(getattr(value, name), part))
        return value

    def _mapping(self, value: MutableMapping[Any, Any], marks: Marks) -> Any:
        def restored(item: Any, key: Any, among: Marks) -> Any:
            part = among["in"].get(json_key(key)) if "in" in among else among.get("each")
            return self.restored(item, part) if part else item

        of_keys = marks.get("keys", {})
        entries = [(restored(k, k, of_keys), restored(v, k, marks)) for k, v in value.items()]
        value.clear()
        for key, item in entries:
            value[key] = item
        return value

    def _sequence(self, value: Any, marks: Marks) -> Any:
        items = self._sets.get(id(value)) or [*value]
        if each := marks.get("each"):
            items = [self.restored(item, each) for item in items]
        for key, part in marks.get("in", {}).items():
            if key.isdigit() and (index := int(key)) < len(items):
                items[index] = self.restored(items[index], part)
        if isinstance(value, deque):
            return deque(items, value.maxlen)
        return getattr(value, "_make", type(value))(items)


def _in_its_zone(moment: datetime | time, marks: Marks) -> datetime | time:
    zone = ZoneInfo(marks["zone"]) if "zone" in marks else moment.tzinfo
    on_the_clock = moment.replace(tzinfo=zone, fold=marks.get("fold", 0))
    if isinstance(moment, datetime) and moment.tzinfo:
        # JSON drops an offset's seconds. Any more means new rules, and then the instant counts.
        moved = (on_the_clock.utcoffset() or timedelta()) - (moment.utcoffset() or timedelta())
        if abs(moved) >= timedelta(minutes=1):
            return moment.astimezone(zone)
    return on_the_clock


def _text_for(value: Any) -> Any:
    try:
        return writable_for(value)
    except ValueError:
        return str(value)
