"""The dashboard, to mount in a site of your own. This needs the extra `web`."""

from queuety_dashboard import create_app

__all__ = ["create_app"]
