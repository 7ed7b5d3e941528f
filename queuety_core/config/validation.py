"""Merges and validates the config file, the environment and flags, and explains mistakes."""

import dataclasses
import logging
import os
import re
import typing
from collections.abc import Collection, Mapping
from typing import Annotated, Any

import pydantic

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import ConfigError, suggestion
from queuety_core.config.files import Sources
from queuety_core.config.plugins import Plugins
from queuety_core.config.settings import Settings, WorkerSettings, as_list
from queuety_core.config.variables import PREFIX, refuse_empty, refuse_near_misses

log = logging.getLogger("queuety")


def load(sources: Sources, extra: Collection[object]) -> tuple[Settings, Plugins, Sources]:
    """Load the plugins, then validate the settings together with the plugins' sections."""
    variables = sources.variables
    if variables is None and "url" not in sources.overrides:
        refuse_empty(f"{PREFIX}URL")
    early = _read_variables({}) if variables is None else variables
    merged = _merge(sources.stored, early, sources.overrides)
    core = {key: value for key, value in merged.items() if key in Settings.model_fields}
    settings: Settings = _validate(Settings, core, (), sources, early)
    if sources.source:
        sources.source.set_up()
    try:
        modules = settings.load_plugins
        plugins = Plugins(settings.disable_plugins, extra, modules=modules, folder=sources.folder)
    except ConfigError as error:
        raise ConfigError(f"{_origin(('disable_plugins',), sources, early)}: {error}") from None
    if other := sources.from_plugins(plugins):
        return load(other, extra)
    types = {
        name: plugins.resolve("queuety_settings", "config section", name)
        for name in plugins.offered("queuety_settings")
    }
    if variables is None:
        variables = _read_variables(types)
        merged = _merge(sources.stored, variables, sources.overrides)
        refuse_near_misses(_variable_names(types), has_url="url" in merged)
    unknown = [key for key in merged if key not in core and key not in types]
    # A section named after a plugin that is not in use is that plugin's, and harms no other.
    installed = plugins.installed() if unknown or modules else []
    absent = {p.name: p for p in installed if p.status != "loaded"}
    settings._broken = [absent[key] for key in unknown if key in absent and absent[key].error]
    for info in [i for i in installed if i.error and i.name in modules]:
        log.warning('load_plugins: "%s" is left out: %s', info.name, one_line(info.error or ""))
        settings._broken.append(info)
    for key in [key for key in unknown if key not in absent]:
        hint = _misplaced(key) or suggestion(key, [*Settings.model_fields, *types])
        origin = _origin((key,), sources, variables)
        raise ConfigError(
            one_line(f'{origin}: there is no setting "{key}".{hint}{plugins.absences()}')
        )
    for key in [key for key in sources.outside if key in Settings.model_fields or key in types]:
        raise ConfigError(
            f'{sources.file}: "{key}" is outside [tool.queuety], where it would have no effect. '
            f"Write it as tool.queuety.{key}."
        )
    for name, kind in types.items():
        empty: object = {}
        if typing.get_origin(kind) is list:
            kind, empty = Annotated[kind, pydantic.BeforeValidator(as_list)], []
        value = merged.get(name, empty)
        settings._sections[name] = _validate(kind, value, (name,), sources, variables)
    settings._file, settings._folder = sources.file, sources.folder
    settings._source = sources.source
    return settings, plugins, dataclasses.replace(sources, variables=variables, asks_plugins=False)


def refuse_broken_plugins(settings: Settings) -> None:
    """Raise `ConfigError` if the configuration needs a plugin that could not be loaded."""
    for plugin in settings._broken:
        if plugin.name in settings.load_plugins:
            raise ConfigError(one_line(f'load_plugins: "{plugin.name}" is broken: {plugin.error}'))
        problem = f'The plugin "{plugin.name}" has settings, but is broken ({plugin.error}).'
        raise ConfigError(one_line(f"{problem} Mend it, or list it in disable_plugins."))


def _kinds(sections: Mapping[str, Any]) -> dict[str, Any]:
    return {name: field.annotation for name, field in Settings.model_fields.items()} | {**sections}


def _variable_names(sections: Mapping[str, Any]) -> set[str]:
    kinds = _kinds(sections)
    models = {name: kind for name, kind in kinds.items() if _is_model(kind)}
    nested = [f"{name}__{key}" for name, kind in models.items() for key in _field_names(kind, ())]
    return {name.upper() for name in ("config", *kinds, *nested)}


def _read_variables(sections: Mapping[str, Any]) -> dict[str, Any]:
    if not any(name.upper().startswith(PREFIX) for name in os.environ):
        return {}  # Spares most programs the slow import below.
    from pydantic_settings import BaseSettings, EnvSettingsSource

    kinds = _kinds(sections)
    fields: Any = {n: (dict[str, Any] if _is_model(k) else str, None) for n, k in kinds.items()}
    unbuilt = {"defer_build": True}  # It only names the variables, and validates nothing.
    shape = pydantic.create_model("Names", __base__=BaseSettings, __cls_kwargs__=unbuilt, **fields)
    source = EnvSettingsSource(
        shape, env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True
    )
    try:
        found = source()
    except ValueError as error:
        name = PREFIX + "".join(re.findall(r'field "(\w+)"', str(error))).upper()
        raise ConfigError(f"{name} must be a JSON object. Set one key as {name}__KEY.") from None
    return {
        name: {key: item for key, item in value.items() if key in _field_names(kinds[name], ())}
        if isinstance(value, dict)
        else value
        for name, value in found.items()
    }


def _merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            below = merged.get(key)
            both = isinstance(value, Mapping) and isinstance(below, Mapping)
            merged[key] = _merge(merged[key], value) if both else value
    return merged


def _validate(
    kind: Any, value: Any, root: tuple[str, ...], sources: Sources, variables: dict[str, Any]
) -> Any:
    try:
        return pydantic.TypeAdapter(kind).validate_python(value)
    except pydantic.ValidationError as error:
        problems = error.errors(include_input=False)
    # A misspelt key also shows as a missing one; the misspelling is the cause.
    problem = min(problems, key=lambda item: item["type"] != "extra_forbidden")
    path = (*root, *problem["loc"])
    origin, table = _origin(path, sources, variables), _table(path, sources.stored)
    key = next((part for part in reversed(path[len(table) > 0 :]) if isinstance(part, str)), None)
    stored = sources.stored.get(str(path[0])) if path else None
    wants_tables = (problem["type"] == "model_type" and isinstance(path[-1], int)) or (
        problem["type"] == "list_type" and len(path) == 1 and isinstance(stored, dict)
    )
    if problem["type"] == "extra_forbidden":
        siblings = _field_names(kind, problem["loc"][:-1])
        hint = suggestion(str(key), siblings) or _misplaced(str(key))
        text = f'{table}has no setting "{key}".{hint}'
    elif problem["type"] == "missing":
        text = f'{table}needs the setting "{key}".'
    elif wants_tables:
        text = f"write each entry under [[{path[0]}]], with two pairs of brackets."
    elif problem["type"] == "model_type" and len(path) == 1:
        text = f"write its settings under [{path[0]}], with one pair of brackets."
    else:
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        message += "" if message.endswith("?") else "."
        text = f"{table}{key}: {message}" if key else f"{table.rstrip()}: {message}"
    raise ConfigError(one_line(f"{origin}: {text}"))


def _table(path: tuple[str | int, ...], stored: Mapping[str, Any]) -> str:
    """Name the table that a path lies in, as the file writes it."""
    if len(path) < 2:
        return ""
    if isinstance(path[1], str):
        return f"[{path[0]}] "
    entries = stored.get(str(path[0]))
    entry = entries[path[1]] if isinstance(entries, list) and path[1] < len(entries) else {}
    if not isinstance(entry, dict):
        return ""
    label = f'"{entry["name"]}"' if "name" in entry else f"number {path[1] + 1}"
    return f"[[{path[0]}]] {label} "


def _origin(path: tuple[str | int, ...], sources: Sources, variables: dict[str, Any]) -> str:
    def holds(layer: Mapping[str, Any]) -> bool:
        value = layer.get(str(path[0]))
        return path[1] in value if isinstance(value, Mapping) and path[1:] else value is not None

    if holds(sources.overrides):
        return "The given options"
    if holds(variables):
        return PREFIX + "__".join(part for part in path[:2] if isinstance(part, str)).upper()
    return sources.label


def _misplaced(key: str) -> str:
    if key == "queuety":
        return " Remove that header: the settings belong at the top of the file."
    if key in Settings.model_fields:
        return " It belongs at the top of the file, above every table."
    return " It belongs under [worker]." if key in WorkerSettings.model_fields else ""


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, pydantic.BaseModel)


def _field_names(kind: Any, path: tuple[str | int, ...]) -> list[str]:
    """Return the keys that the model at `path` within `kind` allows."""
    if not _is_model(kind):
        return [name for inner in typing.get_args(kind) for name in _field_names(inner, path)]
    fields = {field.alias or name: field for name, field in kind.model_fields.items()}
    keys = tuple(part for part in path if isinstance(part, str))
    if keys and keys[0] in fields:
        return _field_names(fields[keys[0]].annotation, keys[1:])
    return list(fields)
