import pytest
from shop.mail import MAILS_PER_MINUTE, SendMail

pytestmark = pytest.mark.anyio


async def test_an_order_is_confirmed_by_mail(buy, queuety, mailbox):
    await buy(quantity=2)
    queuety.assert_pushed(SendMail, {"to": "buyer@example.com"}, queue="mail")
    assert mailbox == []
    await queuety.drain_async(raise_errors=True)
    assert mailbox.to("buyer@example.com") == [("Order 1 is confirmed", "2 x Tea, 9.00 in all.")]


async def test_a_refused_order_sends_nothing(client, queuety):
    for status, changes in [(404, {"sku": "coffee"}), (422, {"email": "a@example.com\nBcc: b"})]:
        order = {"email": "buyer@example.com", "sku": "tea"} | changes
        assert (await client.post("/shops/acme/orders", json=order)).status_code == status
    queuety.assert_not_pushed()


async def test_mail_outlasts_a_busy_mail_server(buy, queuety, mailbox):
    await buy()
    mailbox.refusal = "451 Try again later"
    await queuety.advance_async(60)
    assert queuety.assert_pushed(SendMail).attempts > 1
    mailbox.refusal = None
    await queuety.advance_async(3600)
    assert len(mailbox.to("buyer@example.com")) == 1


async def test_mail_to_an_unknown_address_is_not_tried_again(buy, queuety, mailbox):
    await buy()
    mailbox.refusal = "550 No such user"
    [job] = await queuety.drain_async()
    assert (job.state, job.attempts) == ("failed", 1)


async def test_a_busy_tenant_waits_for_its_own_limit_and_holds_up_no_other(buy, queuety, mailbox):
    for _ in range(MAILS_PER_MINUTE + 5):
        await buy("acme")
    await buy("globex", email="other@example.com")
    await queuety.advance_async(59)
    assert len(mailbox.to("buyer@example.com")) == MAILS_PER_MINUTE
    assert len(mailbox.to("other@example.com")) == 1
    await queuety.advance_async(1)
    assert len(mailbox.to("buyer@example.com")) == MAILS_PER_MINUTE + 5
