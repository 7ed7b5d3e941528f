"""Each night, every tenant that sold something gets the day's figures."""

from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession

from queuety import Dispatchable, Inject, current
from shop.db import Order, money, transaction
from shop.mail import to_staff


class NightlyReport(Dispatchable):
    session: AsyncSession = Inject(transaction)

    async def handle(self) -> None:
        # By its tick, not by the clock, so that a late run still reports on the right day.
        tick = datetime.fromisoformat(current().meta["scheduled_for"])
        end = tick.replace(hour=0, minute=0, second=0, microsecond=0)
        start = end - timedelta(days=1)
        sales = (
            sa.select(Order.tenant, sa.func.count(), sa.func.sum(Order.total))
            .where(Order.placed_at >= start, Order.placed_at < end)
            .group_by(Order.tenant)
        )
        for tenant, orders, total in await self.session.execute(sales):
            body = f"{orders} order(s), {money(total)} in all."
            mail = to_staff(tenant, f"Sales on {start:%Y-%m-%d}", body)
            await mail.dispatch_async(connection=self.session)
        # The job ends with the commit that pushes its mail, so no crash can send it twice.
        await current().app.aio.complete(self.session)
