"""What a Django project imports. This needs the extra `django`."""

from typing import TYPE_CHECKING

from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_django import QueuetyMixin, as_job, job_options

__all__ = ["QueuetyMixin", "as_job", "job_options"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, {"queuety_django": __all__})
