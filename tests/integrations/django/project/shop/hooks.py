"""A plugin of the project's own, which needs Django to be set up before it is imported."""

from queuety_core import hookimpl
from shop.models import Order


@hookimpl
def queuety_runner_started():
    print("Orders at the start:", Order.objects.count())
