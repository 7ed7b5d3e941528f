"""All mail goes through one job, with a rate limit for each tenant."""

import os
import smtplib
from email.message import EmailMessage

from sqlalchemy.ext.asyncio import AsyncSession

from queuety import Dispatchable, Fail, Middleware, RateLimited, current
from shop.db import Order

MAILS_PER_MINUTE = 30


class SendMail(Dispatchable, queue="mail", max_attempts=8):
    tenant: str
    to: str
    subject: str
    body: str

    def middleware(self) -> list[Middleware]:
        return [RateLimited(max=MAILS_PER_MINUTE, window=60, key=f"mail:{self.tenant}")]

    def handle(self) -> None:
        message = EmailMessage()
        message["From"] = f"{self.tenant}@shop.example"
        message["To"] = self.to
        message["Subject"] = self.subject
        # A job runs at least once. If it runs twice, the receiver can tell by this.
        message["Message-ID"] = f"<job-{current().id}@shop.example>"
        message.set_content(self.body)
        port = int(os.environ.get("SHOP_SMTP_PORT", "8025"))
        with smtplib.SMTP("127.0.0.1", port, "shop.example", timeout=30) as server:
            try:
                server.send_message(message)
            except smtplib.SMTPRecipientsRefused as error:
                if all(code >= 500 for code, _ in error.recipients.values()):
                    raise Fail(f"{self.to} was refused for good.") from error
                raise


async def tell_buyer(session: AsyncSession, order: Order, subject: str, body: str) -> None:
    """The sequence keeps news of a refund from overtaking a confirmation that is being retried."""
    mail = SendMail(tenant=order.tenant, to=order.email, subject=subject, body=body)
    await mail.dispatch_async(connection=session, sequence=f"order-{order.id}")


def to_staff(tenant: str, subject: str, body: str) -> SendMail:
    return SendMail(tenant=tenant, to=f"staff@{tenant}.example", subject=subject, body=body)
