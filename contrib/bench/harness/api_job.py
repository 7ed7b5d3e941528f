"""The job that calls the mock API, written as the middleware's documentation advises."""

from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection

from harness.loopback import HOST
from harness.mock_api import Quota
from queuety import Dispatchable, RateLimited, RetryAfter, adjust_cost


class CallApi(Dispatchable, name="call-api"):
    port: int
    quota: Quota
    estimate: int
    tokens: int
    """What the call will cost. Only the service's answer tells the rate limit."""

    def middleware(self) -> list[RateLimited]:
        quota = self.quota
        return [
            RateLimited(quota.requests, quota.window, key="requests"),
            RateLimited(quota.tokens, quota.window, key="tokens", cost=self.estimate),
        ]

    def handle(self) -> None:
        with closing(HTTPConnection(HOST, self.port, timeout=60)) as connection:
            connection.request("GET", f"/{self.tokens}")
            response = connection.getresponse()
            if response.status == HTTPStatus.TOO_MANY_REQUESTS:
                adjust_cost(0, key="tokens")  # A refused call uses none.
                raise RetryAfter(float(response.headers["Retry-After"]))
            adjust_cost(int(response.read()), key="tokens")
