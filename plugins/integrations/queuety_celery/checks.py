"""Finds the application's settings that would be lost: some are named, and the rest refused."""

from collections.abc import Iterator
from typing import Any

from celery import signals
from celery.app.defaults import DEFAULTS

from queuety_celery import bootsteps
from queuety_celery.broker import is_our_broker, scheme_of, transport_of
from queuety_celery.loading import celery_app
from queuety_core import ConfigError, Queuety, one_line

_IGNORED = (
    *("beat_enable_remote", "beat_remote", "beat_schedule_filename", "beat_sync_every"),
    *("broker_", "control_queue_", "event_", "worker_"),
    *("task_create_missing_queue_", "task_default_delivery_mode", "task_default_queue_type"),
    *("task_queue_max_priority", "task_send_sent_event"),
)
"""Prefixes of the settings that only a broker or Celery's own worker reads."""
_OF_OTHER_BACKENDS = ("redis_", "result_backend_transport_options", "result_persistent")
_HONOURED = frozenset(
    [
        *("broker_url", "broker_write_url", "broker_transport", "broker_pool_limit"),
        *("broker_pool_acquire_timeout", "worker_concurrency", "worker_pool", "worker_direct"),
        *("worker_max_tasks_per_child", "worker_max_memory_per_child"),
        *("worker_disable_rate_limits", "worker_deduplicate_successful_tasks"),
        "worker_pool_start_method",
    ]
)
_QUEUE_RULES = ("x-message-ttl", "x-max-length", "x-max-length-bytes", "x-single-active-consumer")
"""They decide which tasks run, or how many at once."""


def check(app: Queuety) -> None:
    celery = celery_app(app)
    for problem in (
        *_unfit_messaging(celery),
        *_lost_queue_rules(celery),
        *_soft_limits(app, celery),
    ):
        raise ConfigError(one_line(f"[celery]: {problem}"))
    celery.connection_for_write().create_transport()  # It refuses a URL that has an address.


def warnings(app: Queuety) -> Iterator[str]:
    celery = celery_app(app)
    conf = celery.conf
    if ignored := _ignored(conf):
        yield f"These settings of Celery's are ignored: {', '.join(ignored)}."
    if str(conf.worker_pool) not in ("prefork", "processes", "solo", "threads"):
        yield "Celery's worker_pool has no equivalent. Tasks run in processes, or on threads."
    if conf.beat_schedule and not app.settings.section("celery").beat:
        yield "Celery's beat_schedule runs only in a worker that has [celery] beat = true."
    if steps := bootsteps.left_out(celery):
        yield f"These bootsteps need Celery's own worker, and are not started: {', '.join(steps)}."


def _unfit_messaging(celery: Any) -> Iterator[str]:
    conf = celery.conf
    if not is_our_broker(celery):
        transport = transport_of(celery)
        yield (
            f'The application sends its tasks to "{transport}", where this worker cannot get '
            'them. Set broker_url, or the variable CELERY_BROKER_URL, to "queuety://".'
        )
    if scheme_of(conf.result_backend) == "rpc":
        yield 'The result backend "rpc" needs a message broker. Set result_backend = "queuety://".'


def _lost_queue_rules(celery: Any) -> Iterator[str]:
    for name, queue in celery.amqp.queues.items():
        if queue.exchange is not None and queue.exchange.type == "fanout":
            yield (
                f'The queue "{name}" is for broadcasts, but each task would reach only one worker. '
                "Remove it from task_queues."
            )
        short = [queue.message_ttl, queue.max_length, queue.max_length_bytes]
        rules = dict(zip(_QUEUE_RULES, short, strict=False)) | (queue.queue_arguments or {})
        for rule in _QUEUE_RULES:
            if rules.get(rule):
                yield (
                    f'The queue "{name}" has {rule}, which would not hold. Remove it, and use a '
                    f"task's expires, or concurrency under [queue.{name}]."
                )


def _soft_limits(app: Queuety, celery: Any) -> Iterator[str]:
    limited = [name for name, task in sorted(celery.tasks.items()) if task.soft_time_limit]
    if app.settings.worker.threads > 1 and (limited or celery.conf.task_soft_time_limit):
        what = f"The soft_time_limit of {limited[0]}" if limited else "task_soft_time_limit"
        yield (
            f"{what} cannot interrupt a task on a thread. Set [worker] threads = 1 and use "
            "processes, or remove the limit."
        )


def _ignored(conf: Any) -> list[str]:
    prefixes = _IGNORED + (
        _OF_OTHER_BACKENDS if scheme_of(conf.result_backend) == "queuety" else ()
    )
    changed = [
        name
        for name, default in DEFAULTS.items()
        if name.startswith(prefixes) and name not in _HONOURED and conf.get(name) != default
    ]
    if signals.after_setup_task_logger.has_listeners():
        changed = [name for name in changed if not name.startswith("worker_task_log_")]
    return sorted(changed)
