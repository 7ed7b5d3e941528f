"""The job that stands for a bad message. A supervisor never imports it."""

import base64

from pydantic import SecretStr

from queuety_bridge.bad_messages import BAD_MESSAGE
from queuety_bridge.messages import insert_unseen, job_for, seen_key
from queuety_core import Dispatchable, Fail, current


class BadMessage(Dispatchable, name=BAD_MESSAGE, max_attempts=1):
    """Tries once more to make the message's job, and so fails with the cause.

    Failing in a run reaches alerts like any failure, and `retry` works once the job is mended.
    """

    job: str
    body: str | SecretStr
    is_base64: bool = False
    why_cut: str | None = None
    sequence: str | None = None

    def handle(self) -> None:
        if self.why_cut:
            raise Fail(self.why_cut)
        run = current()
        text = self.body if isinstance(self.body, str) else self.body.get_secret_value()
        body = base64.b64decode(text) if self.is_base64 else text.encode()
        job = job_for(run.app, self.job, body, run.meta, self.sequence)
        jobs = {seen_key(BAD_MESSAGE, str(run.id), b""): job}
        run.transact(lambda tx: insert_unseen(tx, jobs, run.app.settings.retention))
