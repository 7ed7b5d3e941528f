"""Queuety: a durable job queue that lives in your database.

An application imports everything from here, and each name is loaded when it is first used. The
author of a plugin or a driver imports `queuety_core`.
"""

from typing import TYPE_CHECKING, Any

from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_chunks import ChunkedFunction, chunk_of, chunked
    from queuety_core import (
        AsyncQueuety,
        Attempt,
        Blocked,
        Cancel,
        ClaimLost,
        CommitUnknown,
        ConfigError,
        Conflict,
        DatabaseError,
        DatabaseTimeout,
        DatabaseUnavailable,
        Defer,
        Dispatchable,
        Duration,
        Fail,
        InvalidArgument,
        InvalidState,
        Job,
        JobFailed,
        JobFunction,
        JobId,
        JobNotDone,
        JobNotFound,
        JobRecord,
        JobTimeout,
        Locked,
        Middleware,
        PayloadError,
        QueueMoved,
        Queuety,
        QueuetyError,
        Run,
        SchemaError,
        Skip,
        State,
        Stats,
        UnfinishedCopy,
        UnknownJob,
        UnstoredResult,
        Worker,
        ambient_app,
        current,
        hookimpl,
        job,
    )
    from queuety_durable import (
        ChildFailed,
        SignalTimeout,
        UnstoredValue,
        child,
        idempotency_key,
        is_replaying,
        signal,
        sleep,
        step,
        steps_of,
        wait_for,
    )
    from queuety_events import Event, emit, events_of, follow, is_full, server_sent_events
    from queuety_flows import (
        Batch,
        Chain,
        FlowNotFound,
        FlowRecord,
        Graph,
        cancel_flow,
        flow_jobs,
        get_flow,
        list_flows,
        results,
        retry_flow,
        wait_flow,
    )
    from queuety_injection import Inject, ProviderFailed
    from queuety_logs import logs_of
    from queuety_rate_limited import RateLimited, RateLimitExceeded, RetryAfter, adjust_cost
    from queuety_schedule import (
        pause_schedule,
        remove_schedule,
        resume_schedule,
        run_now,
        schedules,
        set_schedule,
    )
    from queuety_sequences import SequencePlace, place_in_sequence
    from queuety_throttles_exceptions import Throttled, ThrottlesExceptions
    from queuety_timeout import Timeout
    from queuety_unique_job import UniqueJob
    from queuety_without_overlapping import WithoutOverlapping

__all__ = [
    "AsyncQueuety",
    "Attempt",
    "Batch",
    "Blocked",
    "Cancel",
    "Chain",
    "ChildFailed",
    "ChunkedFunction",
    "ClaimLost",
    "CommitUnknown",
    "ConfigError",
    "Conflict",
    "DatabaseError",
    "DatabaseTimeout",
    "DatabaseUnavailable",
    "Defer",
    "Dispatchable",
    "Duration",
    "Event",
    "Fail",
    "FlowNotFound",
    "FlowRecord",
    "Graph",
    "Inject",
    "InvalidArgument",
    "InvalidState",
    "Job",
    "JobFailed",
    "JobFunction",
    "JobId",
    "JobNotDone",
    "JobNotFound",
    "JobRecord",
    "JobTimeout",
    "Locked",
    "Middleware",
    "PayloadError",
    "ProviderFailed",
    "QueueMoved",
    "Queuety",
    "QueuetyError",
    "RateLimitExceeded",
    "RateLimited",
    "RetryAfter",
    "Run",
    "SchemaError",
    "SequencePlace",
    "SignalTimeout",
    "Skip",
    "State",
    "Stats",
    "Throttled",
    "ThrottlesExceptions",
    "Timeout",
    "UnfinishedCopy",
    "UniqueJob",
    "UnknownJob",
    "UnstoredResult",
    "UnstoredValue",
    "WithoutOverlapping",
    "Worker",
    "adjust_cost",
    "ambient_app",
    "cancel_flow",
    "child",
    "chunk_of",
    "chunked",
    "current",
    "emit",
    "events_of",
    "flow_jobs",
    "follow",
    "get_flow",
    "hookimpl",
    "idempotency_key",
    "is_full",
    "is_replaying",
    "job",
    "list_flows",
    "logs_of",
    "pause_schedule",
    "place_in_sequence",
    "remove_schedule",
    "results",
    "resume_schedule",
    "retry_flow",
    "run_now",
    "schedules",
    "server_sent_events",
    "set_schedule",
    "signal",
    "sleep",
    "step",
    "steps_of",
    "wait_flow",
    "wait_for",
]

_OF_PLUGINS = {
    "queuety_chunks": ["ChunkedFunction", "chunk_of", "chunked"],
    "queuety_durable": [
        "ChildFailed",
        "SignalTimeout",
        "UnstoredValue",
        "child",
        "idempotency_key",
        "is_replaying",
        "signal",
        "sleep",
        "step",
        "steps_of",
        "wait_for",
    ],
    "queuety_events": ["Event", "emit", "events_of", "follow", "is_full", "server_sent_events"],
    "queuety_flows": [
        "Batch",
        "Chain",
        "FlowNotFound",
        "FlowRecord",
        "Graph",
        "cancel_flow",
        "flow_jobs",
        "get_flow",
        "list_flows",
        "results",
        "retry_flow",
        "wait_flow",
    ],
    "queuety_injection": ["Inject", "ProviderFailed"],
    "queuety_logs": ["logs_of"],
    "queuety_rate_limited": ["RateLimitExceeded", "RateLimited", "RetryAfter", "adjust_cost"],
    "queuety_schedule": [
        "pause_schedule",
        "remove_schedule",
        "resume_schedule",
        "run_now",
        "schedules",
        "set_schedule",
    ],
    "queuety_sequences": ["SequencePlace", "place_in_sequence"],
    "queuety_throttles_exceptions": ["Throttled", "ThrottlesExceptions"],
    "queuety_timeout": ["Timeout"],
    "queuety_unique_job": ["UniqueJob"],
    "queuety_without_overlapping": ["WithoutOverlapping"],
}
_OF_KERNEL = set(__all__).difference(*_OF_PLUGINS.values())
_find = lazy_names(__name__, {"queuety_core": _OF_KERNEL, **_OF_PLUGINS})

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in __all__ or name.startswith("_"):
            return _find(name)
        from queuety._missing import error_for

        raise error_for(name, __all__)

    def __dir__() -> list[str]:
        return __all__
