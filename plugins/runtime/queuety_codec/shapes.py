"""Reads from a pydantic schema, once, what the values of a type can lose on their way."""

import enum
import functools
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any, TypeAlias, TypeVar
from uuid import UUID

from queuety_codec.places import (
    JSON_LEAVES,
    LEAF_TESTS,
    OPEN,
    SECRETS,
    UNTYPED,
    UNTYPED_KEY,
    Entries,
    Items,
    Model,
    Place,
    Record,
)

Node: TypeAlias = Mapping[str, Any]
H = TypeVar("H", Items, Entries, Record)


class Trial(enum.IntEnum):
    """What it takes to know that a value which has its annotation's types will come back."""

    NONE = 0
    READING = 1
    """Reading it back, since it may break a constraint."""
    COMPARISON = 2
    """Comparing it part by part too, since it may come back as another value or type."""


_LEAVES: dict[str, type] = {
    **{kind.__name__.lower(): kind for kind in (str, int, bool, float, bytes, Decimal, UUID)},
    **{kind.__name__: kind for kind in (date, datetime, time, timedelta)},
    "none": NoneType,
}
_COLLECTIONS = {"list": list, "set": set, "frozenset": frozenset, "deque": deque}
_MAPPINGS = {"dict": dict, "ordered-dict": OrderedDict}
_READS_INPUT = ("function-before", "function-wrap")
_WRAPPERS = {
    **dict.fromkeys(["default", "definitions", "function-after", *_READS_INPUT], "schema"),
    "lax-or-strict": "lax_schema",
    "json-or-python": "json_schema",
}
_JSON_NODES = {"typed-dict", "nullable", "any", "list", "dict", "str", "int", "bool", "float"}
_UNAMBIGUOUS = [{"type": name} for name in ("str", "int", "float", "bool", "none")]
"""JSON itself tells these apart. With a constraint, a value may pass for the next in a union."""
_EXACT_FLOATS = range(-(2**53), 2**53)

# What is not listed calls for a trial, so a new feature of pydantic's is slower, and never wrong.
_HARMLESS = {
    *("type", "ref", "metadata", "schema", "definitions", "schema_ref", "choices", "expected"),
    *("items_schema", "keys_schema", "values_schema", "variadic_item_index", "members", "sub_type"),
    *("cls", "generic_origin", "fields", "model_name", "dataclass_name", "root_model", "config"),
    *("name", "kw_only", "init", "slots", "frozen", "required", "total", "extra_behavior"),
    *("default", "default_factory", "default_factory_takes_data", "microseconds_precision"),
    *("validation_alias", "serialization_alias", "title", "extra_fields_behavior"),
    *("validate_by_name", "validate_by_alias", "serialize_by_alias", "from_attributes"),
    *("ser_json_inf_nan", "ser_json_bytes", "val_json_bytes", "hide_input_in_errors"),
    "discriminator",
}
_CONSTRAINTS = {
    *("gt", "ge", "lt", "le", "multiple_of", "max_digits", "decimal_places", "allow_inf_nan"),
    *("min_length", "max_length", "pattern", "version", "tz_constraint", "strict"),
}


class Shape:
    """The places of one type, its records, and the trial that its values need."""

    def __init__(self, schema: Node) -> None:
        self.trial = Trial.NONE
        self.records: dict[type, Record] = {}
        """Of each model and dataclass."""
        self.typed_dicts: list[Record] = []
        self.has_sets = self.has_secrets = self.keeps_other_keys = False
        self._definitions = {item["ref"]: item for item in schema.get("definitions", ())}
        self._holders: dict[tuple[int, bool], Any] = {}
        self._node_types: set[str] = set()
        self._place(schema, rewritten=False)

    @property
    def is_free_json(self) -> bool:
        """Whether the values are JSON's own types, and some of them may be any JSON at all."""
        is_simple = not self.trial and len(self.typed_dicts) == 1
        return is_simple and {"any"} <= self._node_types <= _JSON_NODES

    def _need(self, trial: Trial, condition: object = True) -> None:
        if condition:
            self.trial = max(self.trial, trial)

    def _note_settings(self, node: Node) -> None:
        settings = {**node, **node.get("config", {})}
        for key in settings.keys() - _HARMLESS:
            if key in _CONSTRAINTS:
                self._need(Trial.READING)
            elif settings[key] is not False:  # But 0 is a setting.
                self._need(Trial.COMPARISON, settings[key] not in (None, []))

    def _place(self, node: Node | None, rewritten: bool, untyped: Place = UNTYPED) -> Place:
        """`rewritten` says that a user's validator gets this input first, and may rename keys."""
        self._add(place := Place(), node or {"type": "any"}, rewritten)
        return untyped if place.is_untyped else place

    def _add(self, place: Place, node: Node, rewritten: bool) -> None:
        self._note_settings(node)
        name, rewritten = node["type"], rewritten or _is_users_validator(node)
        self._node_types.add(name)
        self.has_secrets |= _is_secret(node)
        if name in _WRAPPERS:
            place.takes_sequences |= _is_any_sequence(node)
            self._add(place, node[_WRAPPERS[name]], rewritten)
        elif name == "definition-ref":
            self._add(place, self._definitions[node["schema_ref"]], rewritten)
        elif name == "nullable":
            place.plain.add(NoneType)
            self._add(place, node["schema"], rewritten)
        elif name in ("union", "tagged-union"):
            self._add_choices(place, node, rewritten)
        elif name == "any":
            place.is_untyped = True
        elif name in _LEAVES:
            self._add_leaf(place, _LEAVES[name])
        elif name == "enum":
            place.plain.add(node["cls"])
            is_simple = all(type(member.value) in (str, int) for member in node["members"])
            self._need(Trial.COMPARISON, not is_simple or issubclass(node["cls"], enum.Flag))
        elif name == "literal":
            kinds = {*map(type, node["expected"])}
            self._need(Trial.COMPARISON, len(kinds) > 1 or kinds - JSON_LEAVES)
            for kind in kinds:
                place.tests[kind] = {v for v in node["expected"] if type(v) is kind}.__contains__
        else:
            self._add_holder(place, node, rewritten)

    def _add_leaf(self, place: Place, kind: type) -> None:
        if kind in LEAF_TESTS:
            place.tests[kind] = LEAF_TESTS[kind]
        elif kind is bytes:
            place.tests[kind] = lambda value: False  # It must be measured.
        else:
            place.plain.add(kind)
        if kind is float:  # Type checkers accept an int wherever a float is wanted.
            # A range would search itself for a subclass of int, such as a job's id.
            place.tests.setdefault(int, lambda number: int(number) in _EXACT_FLOATS)
        self._need(Trial.COMPARISON, kind is timedelta)

    def _add_choices(self, place: Place, node: Node, rewritten: bool) -> None:
        choices = node["choices"]
        for choice in choices.values() if isinstance(choices, dict) else choices:
            if not isinstance(choice, str):  # Text is another tag's name.
                self._add(place, choice[0] if isinstance(choice, tuple) else choice, rewritten)
        is_tagged = isinstance(node.get("discriminator"), str)
        self._need(Trial.COMPARISON, not (is_tagged or all(c in _UNAMBIGUOUS for c in choices)))

    def _add_holder(self, place: Place, node: Node, rewritten: bool) -> None:
        name = node["type"]

        def inner(key: str) -> Place:
            untyped = UNTYPED_KEY if key == "keys_schema" else UNTYPED
            return self._place(node.get(key), rewritten, untyped)

        def hold(kind: type, holder: H, fill: Callable[[H], object]) -> None:
            # A type may hold itself, so a holder is known before its parts are read.
            if (known := self._holders.setdefault((id(node), rewritten), holder)) is holder:
                fill(holder)
            if place.holders.setdefault(kind, known) is not known:  # As in `list[A] | list[B]`.
                self._need(Trial.COMPARISON)
                if kind not in self.records:
                    place.holders[kind] = OPEN.holders[dict if issubclass(kind, dict) else list]

        def fill_items(items: Items) -> None:
            if name in _COLLECTIONS:
                items.each = inner("items_schema")
                return
            parts = node.get("items_schema") or [f["schema"] for f in node.get("fields", ())]
            places = [self._place(part, rewritten) for part in parts]
            if "variadic_item_index" not in node:
                items.fixed = dict(enumerate(places))
            elif len(places) == 1:
                items.each = places[0]
            else:
                self._need(Trial.COMPARISON)

        def fill_entries(entries: Entries) -> None:
            entries.keys, entries.values = inner("keys_schema"), inner("values_schema")
            is_simple = entries.keys.plain in ({str}, {int}, {UUID}, {date})
            self._need(Trial.COMPARISON, not is_simple or entries.keys.tests)

        self.has_sets |= name in ("set", "frozenset")
        if name in (*_COLLECTIONS, "tuple", "named-tuple"):
            hold(node.get("cls") or _COLLECTIONS.get(name, tuple), Items(OPEN), fill_items)
            self._need(Trial.COMPARISON, name == "deque")
        elif name in _MAPPINGS:
            hold(_MAPPINGS[name], Entries(OPEN, OPEN), fill_entries)
        elif name in ("model", "dataclass", "typed-dict"):
            record = Model() if name == "model" else Record()
            fill = functools.partial(self._fill_record, node, rewritten)
            hold(dict if name == "typed-dict" else node["cls"], record, fill)
        elif (id(node), rewritten) not in self._holders:
            self._holders[id(node), rewritten] = None
            self._need(Trial.COMPARISON)
            for key in ("schema", "arguments_schema", "steps"):  # Records in there have keys too.
                parts = node.get(key, [])
                for part in parts if isinstance(parts, list) else [parts]:
                    self._place(part.get("schema") if "type" not in part else part, rewritten)

    def _fill_record(self, node: Node, rewritten: bool, record: Record) -> None:
        inner, config = node, node.get("config", {})
        if node["type"] == "typed-dict":
            self.typed_dicts.append(record)
        else:
            known = self.records.setdefault(node["cls"], record)
            if node.get("root_model"):
                record.places["root"] = self._place(node["schema"], rewritten)
                return
            inner = node["schema"]
            while "fields" not in inner and "schema" in inner:
                self._note_settings(inner)
                rewritten, inner = rewritten or _is_users_validator(inner), inner["schema"]
            self._note_settings(inner)
            known.takes_other_keys |= rewritten
        record.others = (
            self._place(inner["extras_schema"], rewritten) if "extras_schema" in inner else UNTYPED
        )
        extra = config.get("extra_fields_behavior")
        self.keeps_other_keys |= extra == "allow"
        record.takes_other_keys |= (
            rewritten or extra in ("allow", "ignore") or bool(node.get("custom_init"))
        )
        fields = inner.get("fields", {})
        named = fields if isinstance(fields, dict) else {field["name"]: field for field in fields}
        for name, field in named.items():
            self._note_settings(field)
            record.places[name] = self._place(field["schema"], rewritten)
            record.written[name] = field.get("serialization_alias", name)
            record.read.update(dict.fromkeys(_read_keys(name, field, config), str(name)))
            if field.get("required", True):
                record.required.add(name)
            is_path = not isinstance(field.get("validation_alias", ""), str)
            is_unread = record.read.get(record.written[name]) != name
            self._need(Trial.COMPARISON, is_path or is_unread or field.get("init") is False)


def _is_secret(node: Node) -> bool:
    """`SecretStr` and `SecretBytes` are their own validators, and `Secret` defines one."""
    function = node.get("python_schema", node).get("function")
    function = function.get("function") if isinstance(function, dict) else None
    if isinstance(function, type):
        return issubclass(function, SECRETS)
    return getattr(function, "__qualname__", "").startswith("Secret.")


def _is_any_sequence(node: Node) -> bool:
    steps = node.get("python_schema", {}).get("steps", [{}])
    return bool(steps[0].get("cls_repr") == "Sequence")


def _is_users_validator(node: Node) -> bool:
    if node["type"] not in _READS_INPUT:
        return False
    function = node["function"]["function"]
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return not module.startswith("pydantic.")


def _read_keys(name: str, field: Node, config: Node) -> list[str]:
    alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
    if alias is None or isinstance(alias, str):
        keys = [name if alias is None else alias]
    else:  # One path, or a choice of paths. A path starts at a key of this record.
        keys = [path[0] for path in (alias if isinstance(alias[0], list) else [alias])]
    return keys + [name] * bool(config.get("validate_by_name"))
