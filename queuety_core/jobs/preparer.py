"""Turns a job and a push's options into a checked row."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from queuety_core.base.arguments import as_name, as_seconds, as_timestamp
from queuety_core.base.errors import InvalidArgument, PayloadError, suggestion
from queuety_core.config.plugins import Plugins
from queuety_core.jobs.codec import Codec
from queuety_core.jobs.registry import Registration, by_class, by_name, kind_of, registration_of
from queuety_core.model.options import Defaults, JobOptions, PushOptions, WithOptions, as_group
from queuety_core.model.rows import NewJob

_OVERRIDES = ("queue", "priority", "max_attempts")
_NAME_OR_CLASS = (str, type)


class _Template(NamedTuple):
    """What the jobs of one type have in common within a push."""

    rest: tuple[Any, ...]
    """The row's fields between its payload and the payload's marks."""
    is_complete: bool
    """Whether the payload is all that is left to add."""
    completers: Sequence[Callable[[NewJob, Mapping[str, Any]], NewJob]]
    group_by: str | None
    checks: Sequence[Callable[[NewJob], None]]


class Preparer:
    """Prepares jobs that share options. The options are checked once for each type of job."""

    def __init__(
        self,
        options: PushOptions,
        limit: int,
        stampers: Sequence[Callable[[str, str], Any]],
        plugins: Plugins,
        codec: Codec,
    ) -> None:
        ours = PushOptions.__annotations__
        for option in options:
            if option not in ours and option not in plugins._options:
                raise InvalidArgument(_no_such_option(option, ours, plugins))
        self._options: Mapping[str, Any] = options
        self._limit = limit
        self._stampers = stampers
        self._plugins = plugins
        self._codec = codec
        self._templates: dict[Registration | str, _Template] = {}

    def prepare(self, job: Any, payload: Mapping[str, Any] | None = None) -> NewJob:
        kind = by_class.get(type(job))
        if kind in self._templates and payload is None:
            pass  # A job of this type has passed the checks below.
        elif isinstance(job, WithOptions):
            options: Any = {**self._options, **job._options}
            own = Preparer(options, self._limit, self._stampers, self._plugins, self._codec)
            return own.prepare(job._job, payload)
        elif isinstance(job, _NAME_OR_CLASS) or hasattr(job, "_job_class"):
            kind = by_name.get(as_name(job, "name")) if isinstance(job, str) else kind_of(job)
            if not isinstance(payload := {} if payload is None else payload, Mapping):
                raise PayloadError(f"A payload is a mapping, not a {type(payload).__name__}.")
            if kind:
                job = kind.fields.from_mapping(payload)
        elif payload is not None:
            raise InvalidArgument("Give a payload with a job's class or name, not with an object.")
        else:
            kind = registration_of(type(job))
        if kind:
            name, values = kind.name, kind.fields.values_of(job)
            text, marks = kind.fields.encode(job, values, self._limit, self._codec)
        else:
            name, values = as_name(job, "name"), dict(payload or {})
            what = f"The payload of {name}"
            text, marks = self._codec.encode_undeclared(values, what, self._limit)
        template = self._templates.get(kind or name) or self._template(name, kind)
        row = tuple.__new__(NewJob, (text, *template.rest, marks))  # Twice as quick as `_make`.
        return row if template.is_complete else _completed(row, template, values, self._codec)

    def _template(self, name: str, kind: Registration | None) -> _Template:
        options, chosen = self._options, kind.defaults if kind else Defaults()
        if given := {key: options[key] for key in _OVERRIDES if options.get(key) is not None}:
            chosen = dataclasses.replace(chosen, **given)
        delay, at = options.get("delay"), options.get("at")
        if delay is not None and at is not None:
            raise InvalidArgument("Give delay or at, not both.")
        delay = 0.0 if delay is None else as_seconds(delay, "delay")
        job = NewJob(
            "",
            name,
            chosen.queue,
            chosen.priority,
            chosen.max_attempts,
            self._meta(name, chosen.queue),
            status="delayed" if delay or at is not None else "ready",
            delay=delay,
            at=None if at is None else as_timestamp(at, "at"),
        )
        if (group := options.get("group")) is not None:
            job = job.in_group(as_group(group, "group"))
        checks, completers = [], []
        if values := plugin_values(self._plugins, name, chosen, options):
            job = job.with_options(values)
            used = [self._plugins._options[each] for each in values]
            checks = [option.check for option in used if option.check]
            completers = [option.complete for option in used if option.complete]
        group_by = chosen.group_by if group is None else None
        is_complete = not (completers or group_by or checks)
        template = _Template(job[1:-1], is_complete, completers, group_by, checks)
        return self._templates.setdefault(kind or name, template)

    def _meta(self, name: str, queue: str) -> str | None:
        meta = self._options.get("meta")
        if meta is not None and not isinstance(meta, Mapping):
            raise PayloadError(f"meta must be a mapping, not a {type(meta).__name__}.")
        for stamp in self._stampers:
            meta = {**stamp(name, queue), **(meta or {})}
        return self._codec.encode_plain(meta, "meta", self._limit) if meta else None


def plugin_values(
    plugins: Plugins, name: str, defaults: Defaults, pushed: Mapping[str, Any]
) -> dict[str, Any]:
    """Check the plugins' options of a job and of its push, and return them in their JSON form."""
    ours = PushOptions.__annotations__
    given = {key: value for key, value in pushed.items() if key not in ours and value is not None}
    if not (given or defaults.plugin_options):
        return {}  # Asking the plugins for their options is slow.
    known = plugins._options
    for option in defaults.plugin_options.keys() - known.keys():
        problem = _no_such_option(option, JobOptions.__annotations__, plugins)
        raise InvalidArgument(f"{name}: {problem}")
    chosen = {**defaults.plugin_options, **given}
    try:
        parsed = {key: known[key].parse(it) for key, it in chosen.items() if it is not None}
    except InvalidArgument as error:
        raise InvalidArgument(f"{name}: {error}") from None
    return {key: value for key, value in parsed.items() if value is not None}


def _no_such_option(option: str, ours: Mapping[str, Any], plugins: Plugins) -> str:
    hint = suggestion(option, [*ours, *plugins._options]) or plugins.absences()
    return f'There is no option "{option}".{hint}'


def _completed(job: NewJob, template: _Template, values: Mapping[str, Any], codec: Codec) -> NewJob:
    """Add what depends on the payload's values."""
    if job.payload_marks:
        values = codec.comparable_values(values, job.payload_marks)
    for complete in template.completers:
        job = complete(job, values)
    if field := template.group_by:
        if field not in values:
            problem = f'{job.name} has no field "{field}" to group by.'
            raise InvalidArgument(problem + suggestion(field, values))
        if values[field] is not None:
            group = codec.builtin_for(values[field])
            job = job.in_group(as_group(group, f'The field "{field}", being the group,'))
    for check in template.checks:
        check(job)
    return job
