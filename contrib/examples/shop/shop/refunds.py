"""A refund waits up to three days for staff to approve it, and holds no worker meanwhile."""

from datetime import timedelta

from pydantic import SecretStr

from queuety import Dispatchable, Inject, idempotency_key
from queuety.aio import step, wait_for
from shop.db import Order, Payout, Sessions, money, open_database
from shop.mail import tell_buyer, to_staff

APPROVAL = "approval"


class Refund(Dispatchable):
    order: int
    account: SecretStr  # Stored encrypted, and masked in errors and logs.
    sessions: Sessions = Inject(open_database, scope="process")  # Each step commits by itself.

    async def handle(self) -> str:
        # If the job fails, as when nobody answers, or is cancelled, the order is released.
        await step("ask staff", self.ask_staff, undo=self.release)
        if not await wait_for(APPROVAL, timeout=timedelta(days=3)):
            await step("decline", self.decline)
            return "declined"
        await step("pay", self.pay)
        return "refunded"

    async def ask_staff(self) -> None:
        async with self.sessions.begin() as session:
            order = await session.get_one(Order, self.order)
            order.status = "under review"
            body = f"Please approve or decline a refund of {money(order.total)}."
            mail = to_staff(order.tenant, f"Refund of order {order.id}", body)
            await mail.dispatch_async(connection=session)

    async def release(self, _: None) -> None:
        await self.close("paid", "was not reviewed")

    async def decline(self) -> None:
        await self.close("paid", "was declined")

    async def pay(self) -> None:
        async with self.sessions.begin() as session:
            amount = (await session.get_one(Order, self.order)).total
            ending = self.account.get_secret_value()[-4:]
            await session.merge(Payout(key=idempotency_key(), amount=amount, account_ending=ending))
        await self.close("refunded", "has been paid")

    async def close(self, status: str, news: str) -> None:
        async with self.sessions.begin() as session:
            order = await session.get_one(Order, self.order)
            if order.status != "under review":
                return  # A step runs at least once, and this one has committed before.
            order.status = status
            body = f"The refund of {money(order.total)} for order {order.id} {news}."
            await tell_buyer(session, order, f"Your refund {news}", body)
