"""The demo's jobs. They are ordinary ones, and write only inside the demo's folder."""

import logging
import mailbox
import time
from email.message import EmailMessage
from email.utils import formatdate

from queuety import (
    Dispatchable,
    Middleware,
    RateLimited,
    RetryAfter,
    adjust_cost,
    child,
    current,
    emit,
    step,
    wait_for,
)

log = logging.getLogger("demo")


def maildir() -> mailbox.Maildir:
    return mailbox.Maildir(current().app.settings.folder / "Maildir", create=False)


class SendEmail(Dispatchable, name="demo.SendEmail", queue="emails"):
    """Write a notification to the Maildir."""

    to: str
    subject: str

    def handle(self) -> dict[str, str]:
        message = EmailMessage()
        message["From"] = "shop@example.com"
        message["To"] = self.to
        message["Subject"] = self.subject
        message["Date"] = formatdate()
        message.set_content(f"{self.subject}.\n\nThis message was sent by job {current().id}.")
        maildir().add(message)
        return {"sent": self.to}


class ChargeCard(Dispatchable, name="demo.ChargeCard", backoff=1):
    """Fail at first, as a call to a busy service might, and succeed on the retry."""

    order: int

    def handle(self) -> dict[str, int]:
        if current().attempt == 1:
            raise ConnectionError("the bank is busy")
        return {"charged": self.order}


class ImportPrices(Dispatchable, name="demo.ImportPrices", max_attempts=2, backoff=0.5):
    """Add up prices in cents. One that is no number fails every attempt."""

    prices: list[str]

    def handle(self) -> dict[str, int]:
        for price in self.prices:
            if not price.isdecimal():
                raise ValueError(f"{price!r} is not a price")
        return {"total": sum(map(int, self.prices))}


class Refund(Dispatchable, name="demo.Refund"):
    """Wait, holding no worker, for the signal that a form on this job's page sends."""

    order: int

    def handle(self) -> dict[str, int]:
        step("ask staff", lambda: self._mail("staff@example.com", "needs your approval"))
        wait_for("approved", timeout=300)
        step("tell the buyer", lambda: self._mail("buyer@example.com", "is on its way"))
        return {"refunded": self.order}

    def _mail(self, to: str, news: str) -> dict[str, int]:
        subject = f"The refund of order {self.order} {news}"
        return {"mail": SendEmail(to=to, subject=subject).dispatch()}


class BuildReport(Dispatchable, name="demo.BuildReport", queue="reports"):
    """Count the messages in the Maildir."""

    def handle(self) -> dict[str, int]:
        return {"emails": len(maildir())}


class Countdown(Dispatchable, name="demo.Countdown", queue="reports"):
    """Take a while and report progress, so that there is something to watch or cancel."""

    seconds: int = 10

    def handle(self) -> None:
        for second in range(self.seconds):
            current().progress(second / self.seconds, f"{self.seconds - second} s to go")
            time.sleep(1)


class SyncShop(Dispatchable, name="demo.SyncShop", queue="imports", group_by="shop"):
    """Copy one page of a shop's catalogue. Shops take turns, however many pages each has."""

    shop: str
    page: int

    def handle(self) -> None:
        time.sleep(2)


class Summarise(Dispatchable, name="demo.Summarise"):
    """Stream an answer word by word, within a budget of words, as a call to a model might."""

    review: str
    is_service_busy: bool = False

    def middleware(self) -> list[Middleware]:
        return [RateLimited(500, 60, key="words", cost=50)]

    def handle(self) -> dict[str, int]:
        age = time.time() - current().app.get(current().id).created_at.timestamp()
        if self.is_service_busy and age < 10:
            raise RetryAfter(15)
        log.info("Summarising a review of %d characters", len(self.review))
        for word in (words := self.review.split()):
            emit({"word": word})
            time.sleep(0.7)
        adjust_cost(len(words))
        log.info("Used %d words of the budget", len(words))
        return {"words": len(words)}


class Checkout(Dispatchable, name="demo.Checkout"):
    """Have a child charge the card, and then another mail the receipt."""

    order: int

    def handle(self) -> None:
        child("charge", ChargeCard(order=self.order))
        child("receipt", SendEmail(to="buyer@example.com", subject=f"Order {self.order} is paid"))
