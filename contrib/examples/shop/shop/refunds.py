"""A refund waits up to three days for staff to approve it, and holds no worker meanwhile."""

from datetime import timedelta

from queuety import Dispatchable, idempotency_key, step, wait_for
from shop.db import Order, Payout, money, transaction
from shop.mail import SendMail, to_staff

APPROVAL = "approval"


class Refund(Dispatchable):
    order: int

    def handle(self) -> str:
        # If the job fails, as when nobody answers, or is cancelled, the order is released.
        step("ask staff", self.ask_staff, undo=lambda _: self.close("paid", "was not reviewed"))
        if not wait_for(APPROVAL, timeout=timedelta(days=3)):
            step("decline", lambda: self.close("paid", "was declined"))
            return "declined"
        step("pay", self.pay)
        return "refunded"

    def ask_staff(self) -> None:
        with transaction() as session:
            order = session.get_one(Order, self.order)
            order.status = "under review"
            body = f"Please approve or decline a refund of {money(order.total)}."
            to_staff(order.tenant, f"Refund of order {order.id}", body).dispatch(connection=session)

    def pay(self) -> None:
        with transaction() as session:
            amount = session.get_one(Order, self.order).total
            session.merge(Payout(key=idempotency_key(), amount=amount))
        self.close("refunded", "has been paid")

    def close(self, status: str, news: str) -> None:
        with transaction() as session:
            order = session.get_one(Order, self.order)
            if order.status != "under review":
                return  # A step runs at least once, and this one has committed before.
            order.status = status
            SendMail(
                tenant=order.tenant,
                to=order.email,
                subject=f"Your refund {news}",
                body=f"The refund of {money(order.total)} for order {order.id} {news}.",
            ).dispatch(connection=session)
