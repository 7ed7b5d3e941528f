"""Reads from a pydantic schema which JSON keys each nested model or dataclass uses."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

_READS_INPUT = ("function-before", "function-wrap")
_NOT_VALIDATED = ("serialization", "metadata", "default", "config", "python_schema", "definitions")


@dataclasses.dataclass(frozen=True)
class FieldKeys:
    """The keys that stand for one field. They differ from its name only if it has aliases."""

    name: str
    written: str
    read: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Layout:
    """The JSON form of one model or dataclass."""

    fields: tuple[FieldKeys, ...]
    takes_other_keys: bool
    """Whether its author provided for other keys, with `extra=` or a validator that sees them."""


class Layouts:
    """The layouts of all the records that the fields of one payload can hold."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self.by_class: dict[type, Layout] = {}
        self.has_typed_dicts = False
        self._definitions = {item["ref"]: item for item in schema.get("definitions", ())}
        self._followed: set[tuple[str, bool]] = set()
        payload = schema["schema"] if schema["type"] == "definitions" else schema
        for field in payload["fields"].values():
            self._visit(field, rewritten=False)

    def reads_written_keys(self) -> bool:
        """Whether each field can be read by the key that it is written under."""
        layouts = self.by_class.values()
        return all(field.written in field.read for layout in layouts for field in layout.fields)

    def __bool__(self) -> bool:
        return bool(self.by_class) or self.has_typed_dicts

    def _visit(self, node: Mapping[str, Any], rewritten: bool) -> None:
        """`rewritten` says that a user's validator gets this input first, and may rename keys."""
        rewritten = rewritten or _is_users_validator(node)
        if node["type"] == "definition-ref":
            if (visit := (node["schema_ref"], rewritten)) not in self._followed:
                self._followed.add(visit)
                self._visit(self._definitions[node["schema_ref"]], rewritten)
        elif node["type"] in ("model", "dataclass") and not node.get("root_model"):
            known = self.by_class.get(node["cls"])
            self.by_class[node["cls"]] = _layout(
                node, rewritten or bool(known and known.takes_other_keys)
            )
        elif node["type"] == "typed-dict" and not (rewritten or _allows_extra(node)):
            self.has_typed_dicts = True
        for key, item in node.items():
            if key not in _NOT_VALIDATED:
                for child in _schemas_in(item):
                    self._visit(child, rewritten)


def _schemas_in(item: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(item, dict) and isinstance(item.get("type"), str):
        yield item
    elif isinstance(item, dict | list | tuple):
        for part in item.values() if isinstance(item, dict) else item:
            yield from _schemas_in(part)


def _is_users_validator(node: Mapping[str, Any]) -> bool:
    if node["type"] not in _READS_INPUT:
        return False
    function = node["function"]["function"]
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return not module.startswith("pydantic.")


def _allows_extra(node: Mapping[str, Any]) -> bool:
    return node.get("config", {}).get("extra_fields_behavior") in ("allow", "ignore")


def _layout(record: Mapping[str, Any], rewritten: bool) -> Layout:
    inner = record["schema"]
    while "fields" not in inner and "schema" in inner:
        rewritten = rewritten or _is_users_validator(inner)
        inner = inner["schema"]
    fields = inner.get("fields", {})
    named = fields if isinstance(fields, dict) else {field["name"]: field for field in fields}
    config = record.get("config", {})
    return Layout(
        tuple(_keys(name, field, config) for name, field in named.items()),
        rewritten or _allows_extra(record) or bool(record.get("custom_init")),
    )


def _keys(name: str, field: Mapping[str, Any], config: Mapping[str, Any]) -> FieldKeys:
    alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
    if alias is None or isinstance(alias, str):
        read = [name if alias is None else alias]
    else:  # One path, or a choice of paths. A path starts at a key of this record.
        read = [path[0] for path in (alias if isinstance(alias[0], list) else [alias])]
    if config.get("validate_by_name"):
        read.append(name)
    return FieldKeys(name, field.get("serialization_alias", name), tuple(read))
