from datetime import UTC, datetime

import pytest
from shop.db import Order

pytestmark = pytest.mark.anyio


def march(day, hour):
    return datetime(2030, 3, day, hour, tzinfo=UTC)


async def test_each_tenant_gets_the_sales_of_the_day_before(sessions, queuety, mailbox):
    sales = [("acme", 1, 0), ("acme", 1, 23), ("acme", 2, 0), ("globex", 2, 12)]
    async with sessions.begin() as session:
        for tenant, day, hour in sales:
            at = march(day, hour)
            session.add(Order(tenant=tenant, email="", item="Tea", total=450, placed_at=at))

    queuety.jump(march(1, 12))
    await queuety.advance_async(march(2, 3), raise_errors=True)
    assert mailbox == []
    await queuety.advance_async(march(5, 0), raise_errors=True)
    assert mailbox.to("staff@acme.example") == [
        ("Sales on 2030-03-01", "2 order(s), 9.00 in all."),
        ("Sales on 2030-03-02", "1 order(s), 4.50 in all."),
    ]
    assert len(mailbox.to("staff@globex.example")) == 1
