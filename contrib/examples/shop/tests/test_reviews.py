import pytest
from shop.reviews import Model, Rating, rate

pytestmark = pytest.mark.anyio


async def test_waiting_reviews_share_one_call_of_the_model(client, queuety):
    calls = []

    class Counting(Model):
        def rate(self, texts):
            calls.append(len(texts))
            return super().rate(texts)

    queuety.override(Model, Counting)
    for text in ["Great tea", "Stale", "Buy at https://spam.example"]:
        await client.post("/shops/acme/reviews", json={"text": text})
    await queuety.drain_async(raise_errors=True)
    assert calls == [3]
    shown = (await client.get("/shops/acme/reviews")).json()
    assert {it["text"]: it["stars"] for it in shown} == {"Great tea": 5, "Stale": 2}


async def test_a_rating_arrives_as_a_model(queuety):
    job = await rate.dispatch_async("Good")
    await queuety.drain_async(raise_errors=True)
    assert job.result() == Rating(stars=4, is_spam=False)
