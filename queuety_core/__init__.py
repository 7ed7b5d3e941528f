"""Queuety: a durable job queue that lives in your database.

The names in `__all__` are public. Submodules are not.
"""

import importlib
from typing import TYPE_CHECKING, Any

from queuety_core.app.queuety import Queuety, Transaction, ambient_app
from queuety_core.base.arguments import (
    Duration,
    as_id,
    as_integer,
    as_key,
    as_name,
    as_seconds,
    as_timestamp,
    moment,
    one_line,
    storable,
)
from queuety_core.base.errors import (
    Blocked,
    ClaimLost,
    CommitUnknown,
    ConfigError,
    Conflict,
    DatabaseError,
    DatabaseTimeout,
    DatabaseUnavailable,
    InvalidArgument,
    InvalidState,
    JobFailed,
    JobNotFound,
    JobTimeout,
    Locked,
    PayloadError,
    QueueMoved,
    QueuetyError,
    SchemaError,
    UnfinishedCopy,
    UnknownJob,
    suggestion,
)
from queuety_core.base.times import parse_moment, parse_seconds, parse_time
from queuety_core.config.entry_points import provided_in_process
from queuety_core.config.files import find_config_file
from queuety_core.hookspecs import hookimpl, hookspec
from queuety_core.jobs.annotations import own_annotations, signature_of
from queuety_core.jobs.codec import Codec, Fields, JobDefinition, fingerprint
from queuety_core.jobs.registry import adapt_jobs
from queuety_core.model.control import Cancel, Defer, Fail, Skip, Wait
from queuety_core.model.extensions import (
    AmbientTransaction,
    CallerConnection,
    Chore,
    Flag,
    OpenTransaction,
    Option,
    Service,
    SettingsSource,
)
from queuety_core.model.foreign_payload import ForeignPayload
from queuety_core.model.groups import NO_CAPS, Caps
from queuety_core.model.keys import PAUSED, WORKER, is_failed_hook, unknown_job_keys
from queuety_core.model.limits import Limit, WhenBlocked, as_when_blocked
from queuety_core.model.messages import Channel, Message, Opening, Request
from queuety_core.model.needs import NEEDS, cell_needing
from queuety_core.model.options import JobOptions, PushOptions, WithOptions, as_group
from queuety_core.model.outcomes import Failure, Outcome
from queuety_core.model.records import (
    Attempt,
    Change,
    JobRecord,
    JobType,
    LimitInfo,
    Progress,
    RunReport,
    State,
    StreamEntry,
    StreamInfo,
    UnstoredResult,
)
from queuety_core.model.rows import (
    CLAIM_BYTES,
    ENDED,
    LIVE,
    LONG_TEXTS,
    MUTABLE,
    PARKED,
    PENDING,
    AttemptRow,
    Cell,
    Claim,
    ClaimKey,
    Grouping,
    HolderId,
    JobRow,
    Lock,
    NewJob,
    Opened,
    Query,
    Status,
)
from queuety_core.model.stored_value import StoredValue
from queuety_core.model.tallies import RunCounter, RunTally
from queuety_core.protocols import (
    Driver,
    Job,
    Listener,
    Middleware,
    Store,
)
from queuety_core.running.deadline import TimeLimit
from queuety_core.running.host import Host
from queuety_core.running.run import Run, current
from queuety_core.running.stopper import Stopper
from queuety_core.storage.cells import Cells
from queuety_core.storage.conflicts import past_conflicts
from queuety_core.storage.settling import RETRYABLE
from queuety_core.storage.unit_of_work import Keeper, KeyEvent

if TYPE_CHECKING:
    from queuety_core.cli.global_options import open_app, pass_app
    from queuety_core.cli.main import command_plugins, run_command
    from queuety_core.config.plugins import PluginInfo, Plugins
    from queuety_core.config.settings import Seconds, Section, Settings, WorkerSettings
    from queuety_core.running.event_loop import CoroutineRunner, job_loop, shared_loop
    from queuety_core.running.pipeline import Pipeline
    from queuety_stubs.jobs import Dispatchable, JobFunction, job
    from queuety_stubs.names import (
        NON_EMPTY,
        QUEUE_NAME,
        SECONDS,
        AsyncQueuety,
        Filters,
        GroupInfo,
        JobId,
        JobNotDone,
        QueueInfo,
        Search,
        SearchStep,
        Stats,
        Streams,
        Worker,
        WorkerInfo,
        json_option,
        print_json,
        print_table,
    )

# These need libraries that are slow to import, so each is imported when it is first asked for.
_LAZY = {
    "queuety_core.cli.global_options": ["open_app", "pass_app"],
    "queuety_core.cli.main": ["command_plugins", "run_command"],
    "queuety_core.config.plugins": ["PluginInfo", "Plugins"],
    "queuety_core.config.settings": ["Seconds", "Section", "Settings", "WorkerSettings"],
    "queuety_core.running.event_loop": ["CoroutineRunner", "job_loop", "shared_loop"],
    "queuety_core.running.pipeline": ["Pipeline"],
}

if not TYPE_CHECKING:
    from queuety_core.app.dispatchable import Dispatchable, JobFunction, job

    def __getattr__(name: str) -> Any:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(importlib.import_module(module), name)
        if name in __all__:  # The rest are supplied by plugins.
            return provided_in_process(name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "CLAIM_BYTES",
    "ENDED",
    "LIVE",
    "LONG_TEXTS",
    "MUTABLE",
    "NEEDS",
    "NON_EMPTY",
    "NO_CAPS",
    "PARKED",
    "PAUSED",
    "PENDING",
    "QUEUE_NAME",
    "RETRYABLE",
    "SECONDS",
    "WORKER",
    "AmbientTransaction",
    "AsyncQueuety",
    "Attempt",
    "AttemptRow",
    "Blocked",
    "CallerConnection",
    "Cancel",
    "Caps",
    "Cell",
    "Cells",
    "Change",
    "Channel",
    "Chore",
    "Claim",
    "ClaimKey",
    "ClaimLost",
    "Codec",
    "CommitUnknown",
    "ConfigError",
    "Conflict",
    "CoroutineRunner",
    "DatabaseError",
    "DatabaseTimeout",
    "DatabaseUnavailable",
    "Defer",
    "Dispatchable",
    "Driver",
    "Duration",
    "Fail",
    "Failure",
    "Fields",
    "Filters",
    "Flag",
    "ForeignPayload",
    "GroupInfo",
    "Grouping",
    "HolderId",
    "Host",
    "InvalidArgument",
    "InvalidState",
    "Job",
    "JobDefinition",
    "JobFailed",
    "JobFunction",
    "JobId",
    "JobNotDone",
    "JobNotFound",
    "JobOptions",
    "JobRecord",
    "JobRow",
    "JobTimeout",
    "JobType",
    "Keeper",
    "KeyEvent",
    "Limit",
    "LimitInfo",
    "Listener",
    "Lock",
    "Locked",
    "Message",
    "Middleware",
    "NewJob",
    "OpenTransaction",
    "Opened",
    "Opening",
    "Option",
    "Outcome",
    "PayloadError",
    "Pipeline",
    "PluginInfo",
    "Plugins",
    "Progress",
    "PushOptions",
    "Query",
    "QueueInfo",
    "QueueMoved",
    "Queuety",
    "QueuetyError",
    "Request",
    "Run",
    "RunCounter",
    "RunReport",
    "RunTally",
    "SchemaError",
    "Search",
    "SearchStep",
    "Seconds",
    "Section",
    "Service",
    "Settings",
    "SettingsSource",
    "Skip",
    "State",
    "Stats",
    "Status",
    "Stopper",
    "Store",
    "StoredValue",
    "StreamEntry",
    "StreamInfo",
    "Streams",
    "TimeLimit",
    "Transaction",
    "UnfinishedCopy",
    "UnknownJob",
    "UnstoredResult",
    "Wait",
    "WhenBlocked",
    "WithOptions",
    "Worker",
    "WorkerInfo",
    "WorkerSettings",
    "adapt_jobs",
    "ambient_app",
    "as_group",
    "as_id",
    "as_integer",
    "as_key",
    "as_name",
    "as_seconds",
    "as_timestamp",
    "as_when_blocked",
    "cell_needing",
    "command_plugins",
    "current",
    "find_config_file",
    "fingerprint",
    "hookimpl",
    "hookspec",
    "is_failed_hook",
    "job",
    "job_loop",
    "json_option",
    "moment",
    "one_line",
    "open_app",
    "own_annotations",
    "parse_moment",
    "parse_seconds",
    "parse_time",
    "pass_app",
    "past_conflicts",
    "print_json",
    "print_table",
    "run_command",
    "shared_loop",
    "signature_of",
    "storable",
    "suggestion",
    "unknown_job_keys",
]
