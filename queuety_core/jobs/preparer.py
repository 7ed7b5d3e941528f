"""Turns a job and a push's options into a checked row."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from queuety_core.base.arguments import as_name, as_seconds, as_timestamp
from queuety_core.base.errors import InvalidArgument, PayloadError
from queuety_core.jobs.json_values import check_size, encode_exact, fingerprint
from queuety_core.jobs.registry import Registration, by_name, kind_of, registration_of
from queuety_core.model.options import Defaults, PushOptions, check_option_names
from queuety_core.model.rows import NewJob

_OVERRIDES = ("queue", "priority", "max_attempts", "unique", "unique_until")


class Preparer:
    """Prepares jobs that share options. The options are checked once for each type of job."""

    def __init__(
        self, options: PushOptions, limit: int, stampers: Sequence[Callable[[str, str], Any]]
    ) -> None:
        check_option_names(options, PushOptions.__annotations__)
        self._options: Mapping[str, Any] = options
        self._limit = limit
        self._stampers = stampers
        self._templates: dict[Registration | str, tuple[NewJob, bool]] = {}

    def prepare(self, job: Any, payload: Mapping[str, Any] | None = None) -> NewJob:
        kind: Registration | None
        if isinstance(job, str | type) or hasattr(job, "_job_class"):
            kind = by_name.get(as_name(job, "name")) if isinstance(job, str) else kind_of(job)
            if not isinstance(payload := {} if payload is None else payload, Mapping):
                raise PayloadError(f"A payload is a mapping, not a {type(payload).__name__}.")
            job = kind.build(kind.codec.coerce(payload)) if kind else job
        elif payload is not None:
            raise InvalidArgument("Give a payload with a job's class or name, not with an object.")
        else:
            kind = registration_of(type(job))
        if kind:
            name, values = kind.name, kind.values_of(job)
            text = kind.codec.encode(values, self._limit)
            check_size(text, f"The payload of {name}", self._limit)
        else:
            name, values = as_name(job, "name"), dict(payload or {})
            text = encode_exact(values, f"The payload of {name}", self._limit)
        template, by_payload = self._templates.get(kind or name) or self._template(name, kind)
        if by_payload:
            return template._replace(payload=text, unique_key=fingerprint(name, values))
        return NewJob._make((text, *template[1:]))

    def _template(self, name: str, kind: Registration | None) -> tuple[NewJob, bool]:
        """Return the row without its payload, and whether its unique key comes from that."""
        options, chosen = self._options, kind.defaults if kind else Defaults()
        if given := {key: options[key] for key in _OVERRIDES if options.get(key) is not None}:
            chosen = dataclasses.replace(chosen, **given)
        delay, at = options.get("delay"), options.get("at")
        if delay is not None and at is not None:
            raise InvalidArgument("Give delay or at, not both.")
        delay = 0.0 if delay is None else as_seconds(delay, "delay")
        template = NewJob(
            "",
            name,
            chosen.queue,
            chosen.priority,
            chosen.max_attempts,
            self._meta(name, chosen.queue),
            chosen.unique if isinstance(chosen.unique, str) else None,
            bool(chosen.unique) and chosen.unique_until == "started",
            "delayed" if delay or at is not None else "ready",
            delay,
            None if at is None else as_timestamp(at, "at"),
        )
        self._templates[kind or name] = found = template, chosen.unique is True
        return found

    def _meta(self, name: str, queue: str) -> str | None:
        meta = self._options.get("meta")
        if meta is not None and not isinstance(meta, Mapping):
            raise PayloadError(f"meta must be a mapping, not a {type(meta).__name__}.")
        for stamp in self._stampers:
            meta = {**stamp(name, queue), **(meta or {})}
        return encode_exact(meta, "meta", self._limit) if meta else None
