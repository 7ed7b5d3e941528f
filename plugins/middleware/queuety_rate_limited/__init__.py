"""`RateLimited`: an exact sliding window on job starts or their costs, over all workers."""

from collections.abc import Callable

from queuety_core import Middleware, hookimpl
from queuety_rate_limited.feedback import RetryAfter, adjust_cost
from queuety_rate_limited.middleware import RateLimited, RateLimitExceeded

__all__ = ["RateLimitExceeded", "RateLimited", "RetryAfter", "adjust_cost"]


@hookimpl
def queuety_middleware() -> dict[str, Callable[..., Middleware]]:
    return {"rate_limited": RateLimited}
