from datetime import timedelta

import pytest
import sqlalchemy as sa
from shop.db import Payout
from shop.refunds import Refund

pytestmark = pytest.mark.anyio

ACCOUNT = "DE02120300000000202051"


@pytest.fixture
async def order(client, buy, queuety):
    """The address of an order whose refund waits for staff."""
    order = await buy()
    (await client.post(f"{order}/refund", json={"account": ACCOUNT})).raise_for_status()
    await queuety.drain_async(raise_errors=True)
    return order


async def decide(client, order, approved):
    return (await client.post(f"{order}/refund/verdict", json={"approved": approved})).status_code


async def payouts(sessions):
    async with sessions.begin() as session:
        return (await session.scalars(sa.select(Payout.amount))).all()


def last_news(mailbox):
    return mailbox.to("buyer@example.com")[-1][0]


async def test_an_approved_refund_is_paid_once(client, sessions, order, queuety, mailbox):
    assert mailbox.to("staff@acme.example")[0][0] == "Refund of order 1"
    (await client.post(f"{order}/refund", json={"account": ACCOUNT})).raise_for_status()
    queuety.assert_pushed(Refund, times=1)
    await queuety.advance_async(timedelta(days=2))
    assert ((await client.get(order)).json()["status"], (await payouts(sessions))) == (
        "under review",
        [],
    )

    assert await decide(client, order, approved=True) == 204
    await queuety.drain_async(raise_errors=True)
    assert ((await client.get(order)).json()["status"], (await payouts(sessions))) == (
        "refunded",
        [450],
    )
    assert last_news(mailbox) == "Your refund has been paid"
    assert (await client.post(f"{order}/refund", json={"account": ACCOUNT})).status_code == 409
    assert await decide(client, order, approved=False) == 409


async def test_a_declined_refund_is_not_paid(client, sessions, order, queuety, mailbox):
    await decide(client, order, approved=False)
    await queuety.drain_async(raise_errors=True)
    assert ((await client.get(order)).json()["status"], (await payouts(sessions))) == ("paid", [])
    assert last_news(mailbox) == "Your refund was declined"


async def test_a_refund_that_nobody_reviews_is_undone_after_three_days(
    client, sessions, order, queuety, mailbox
):
    await queuety.advance_async(timedelta(days=3))
    assert ((await client.get(order)).json()["status"], (await payouts(sessions))) == ("paid", [])
    assert last_news(mailbox) == "Your refund was not reviewed"
    assert await decide(client, order, approved=True) == 409


async def test_the_account_reaches_the_payout_but_is_not_stored(client, sessions, order, queuety):
    assert ACCOUNT not in repr(queuety.assert_pushed(Refund).stored_payload)
    await decide(client, order, approved=True)
    await queuety.drain_async(raise_errors=True)
    async with sessions() as session:
        assert await session.scalar(sa.select(Payout.account_ending)) == "2051"


async def test_the_news_does_not_overtake_a_confirmation_that_is_retried(
    client, buy, queuety, mailbox
):
    order = await buy()
    mailbox.refusal = "451 Try again later"
    await queuety.drain_async()
    mailbox.refusal = None
    await client.post(f"{order}/refund", json={"account": ACCOUNT})
    await decide(client, order, approved=False)
    await queuety.advance_async(3600, raise_errors=True)
    subjects = [subject for subject, _ in mailbox.to("buyer@example.com")]
    assert subjects == ["Order 1 is confirmed", "Your refund was declined"]


async def test_only_staff_decide_and_see_the_dashboard(client, order, queuety):
    page = f"/jobs/jobs/{queuety.assert_pushed(Refund).id}"
    assert "shop.refunds.Refund" in (await client.get(page)).text
    for stranger in (None, ("staff", "a guess")):
        client.auth = stranger
        assert (await client.get(page)).status_code == 401
        assert await decide(client, order, approved=True) == 401
