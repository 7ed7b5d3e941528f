"""Every hook of the kernel. A plugin implements any of them with `@hookimpl`.

A hook may leave out arguments that it does not need. Plugins are called in the order of their
names. Keep a plugin's module light, and import inside its hooks: every command loads it.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import click

    from queuety_core.app.queuety import Queuety, Transaction
    from queuety_core.base.errors import JobFailed
    from queuety_core.config.settings import Settings
    from queuety_core.model.extensions import (
        AmbientTransaction,
        CallerConnection,
        Chore,
        Option,
        Service,
        SettingsSource,
    )
    from queuety_core.model.messages import Channel
    from queuety_core.model.options import PushOptions
    from queuety_core.model.records import Change, RunReport
    from queuety_core.model.rows import Claim, JobRow, NewJob
    from queuety_core.model.tallies import RunCounter
    from queuety_core.protocols import Driver, Middleware
    from queuety_core.storage.unit_of_work import Keeper

hookspec = pluggy.HookspecMarker("queuety")
hookimpl = pluggy.HookimplMarker("queuety")


# Before an app is configured, and before its jobs are imported.


@hookspec(firstresult=True)
def queuety_settings_source() -> SettingsSource | None:
    """Give settings to use instead of a config file. Not asked if a file or URL was named."""


@hookspec
def queuety_before_imports(app: Queuety) -> Iterable[str] | None:
    """Prepare for the import of job modules, and name any to import besides `imports`."""


# Registering things. Each of these is asked once.


@hookspec
def queuety_drivers() -> Mapping[str, Callable[[str, Settings], Driver]]:
    """Offer drivers, by URL scheme. A factory takes the URL and the settings."""


@hookspec
def queuety_provides() -> Mapping[str, str]:
    """Supply what the kernel declares and leaves to a plugin, such as `Queuety.stats`.

    Map each name to `"module:attribute"`, which is imported when it is first used.
    """


@hookspec
def queuety_middleware() -> Mapping[str, Callable[..., Middleware]]:
    """Offer middleware, by name. A factory takes a `[[middleware]]` entry's other keys."""


@hookspec
def queuety_settings() -> Mapping[str, Any]:
    """Claim sections of the config file. Each type is a pydantic model, or a list of one."""


@hookspec
def queuety_options() -> Mapping[str, Option]:
    """Add options to job classes and pushes, by name."""


@hookspec
def queuety_commands() -> Iterable[click.Command]:
    """Add commands. Decorate one with `pass_app` to be given the configured app."""


@hookspec
def queuety_hookspecs() -> Iterable[object]:
    """Add hooks for other plugins to implement: modules or classes with `@hookspec` functions."""


@hookspec
def queuety_chores(app: Queuety) -> Iterable[Chore]:
    """Give workers periodic work."""


@hookspec
def queuety_services(app: Queuety) -> Iterable[Service]:
    """Give workers long-running work, such as reading from a broker. A burst worker runs none."""


@hookspec
def queuety_timers(app: Queuety) -> Mapping[str, Callable[[Mapping[str, Any]], None]]:
    """Act when cells expire. Map a key's prefix to a function that takes those cells' values.

    Unlike a chore, a timer costs nothing until it is set. The function runs outside any
    transaction, and must remove each cell or set it anew: one that it leaves comes again.
    """


@hookspec
def queuety_channels(app: Queuety) -> Mapping[str, Channel]:
    """Handle what running jobs `send` and `ask`, by the channel's name."""


@hookspec
def queuety_keepers(app: Queuety) -> Mapping[str, Callable[[Transaction], Keeper]]:
    """Keep the keys that start with a prefix: hear when jobs wait for them or cease to hold them.

    Such a key's cell wakes no job by existing, and is not removed when it expires.
    """


@hookspec
def queuety_global_middleware(app: Queuety) -> Iterable[Middleware]:
    """Wrap every job, outside the middleware that the config file names."""


@hookspec
def queuety_run_scope(app: Queuety) -> Callable[[], AbstractContextManager[object]] | None:
    """Give a context manager, which must not raise, to enter around all of a job's own code.

    Unlike middleware, it also covers building the job, `failed()` and `queuety_attempt_failed`.
    """


@hookspec
def queuety_push_meta(app: Queuety) -> Callable[[str, str], Mapping[str, Any]] | None:
    """Give a function from a job's name and queue to `meta` that each push should add."""


@hookspec
def queuety_text_filter(app: Queuety) -> Callable[[Claim], Callable[[str], str]] | None:
    """Give a function from a claimed job to a function that rewrites what its run says.

    That is its errors, notes and progress messages, and its limits' names, before they leave the
    process. A run that says nothing calls neither function.
    """


@hookspec
def queuety_run_observer(app: Queuety) -> Callable[[Sequence[RunReport]], None] | RunCounter | None:
    """Give a function that a worker's supervisor calls with each batch of settled runs.

    Building the reports slows a very fast worker. A `RunCounter` gets less, and costs far less.
    """


@hookspec(firstresult=True)
def queuety_explain_wait(app: Queuety, row: JobRow) -> str | None:
    """Say in a sentence, for `why`, what a job waits for, if its `wait_key` is this plugin's."""


@hookspec(firstresult=True)
def queuety_show_payload(name: str, payload: Any, meta: Mapping[str, Any]) -> dict[str, Any] | None:
    """Give what people should see in place of a payload that is in this plugin's own form."""


@hookspec(firstresult=True)
def queuety_prepare(
    app: Queuety, name: str, payload: Mapping[str, Any] | None, options: PushOptions
) -> NewJob | None:
    """Prepare a job whose name this process does not know, so that it need import no job."""


@hookspec
def queuety_implicit_app(app: Queuety) -> None:
    """Called for each `dispatch()` that finds its app only through the config file or the URL."""


@hookspec(firstresult=True)
def queuety_connection(connection: Any) -> CallerConnection | None:
    """Wrap what a caller gave as `connection=`, or return None if it is not of your library."""


@hookspec(firstresult=True)
def queuety_ambient_transaction(app: Queuety) -> Callable[[], AmbientTransaction | None] | None:
    """Give a function that finds the caller's transaction, for pushes without `connection=`."""


# The life of a worker.


@hookspec
def queuety_check(app: Queuety) -> None:
    """Raise `ConfigError` to stop a worker's start and fail `check`. Jobs are imported by now."""


@hookspec
def queuety_warnings(app: Queuety, in_worker: bool) -> Iterable[str]:
    """Give sentences for `check` and a starting worker to show. They stop neither.

    A worker calls this in each runner, where a query would open one more connection.
    """


@hookspec
def queuety_queues(app: Queuety) -> Iterable[str]:
    """Name queues for a worker that is given none. Its supervisor asks every few seconds."""


@hookspec
def queuety_worker_started(app: Queuety) -> None:
    """Called in the supervisor, before it claims a job."""


@hookspec
def queuety_worker_stopped(app: Queuety) -> None:
    """Called in the supervisor, after its last outcome is settled."""


@hookspec
def queuety_runner_started(app: Queuety) -> None:
    """Called in each runner process, before its first job."""


@hookspec
def queuety_runner_stopped(app: Queuety) -> None:
    """Called in each runner process that exits in good order."""


@hookspec
def queuety_app_closing(app: Queuety) -> None:
    """Called by `close()`, after which the app may be used again."""


@hookspec(firstresult=True)
def queuety_is_awaited(meta: Mapping[str, Any]) -> bool | None:
    """Return True if other work counts on the job with this `meta`, so that no lock skips it."""


@hookspec
def queuety_attempt_failed(error: JobFailed, exception: BaseException | None) -> None:
    """Called in a runner for each failed attempt, with `current()` set.

    `exception` is the live exception, or None when the attempt's process died.
    """


# Inside the transaction that changes jobs. What these do commits with the change or not at all,
# and they are called again if the transaction is repeated.


@hookspec
def queuety_jobs_ended(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Act on jobs that became done, failed, skipped or cancelled, whatever the cause."""


@hookspec
def queuety_jobs_retried(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Act on ended jobs that were made pending again."""


@hookspec
def queuety_jobs_kept(tx: Transaction, jobs: Sequence[Change]) -> Iterable[int]:
    """Of jobs that are past their retention, return the ids of those that are still needed."""


@hookspec
def queuety_jobs_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Act on jobs that were deleted or pruned. A pending job is cancelled first."""
