"""A model rates each review before it is published, many reviews to a call."""

import re

from pydantic import BaseModel
from sqlalchemy.ext.asyncio import AsyncSession

from queuety import Inject, chunked, current, job
from queuety.aio import child
from shop.db import Review, transaction


class Rating(BaseModel):
    stars: int
    is_spam: bool


class Model:
    """Stands for one that is slow to load, and hardly slower for many texts than for one."""

    def __init__(self) -> None:
        self._weights = {"great": 2, "good": 1, "stale": -1, "awful": -2}

    def rate(self, texts: list[str]) -> list[Rating]:
        return [Rating(stars=self._stars(text), is_spam="://" in text) for text in texts]

    def _stars(self, text: str) -> int:
        mood = sum(self._weights.get(word, 0) for word in re.findall(r"\w+", text.lower()))
        return min(max(3 + mood, 1), 5)


@chunked(size=64, wait=0.2, queue="model")
def rate(texts: list[str], model: Model = Inject(Model, scope="process")) -> list[Rating]:
    return model.rate(texts)


@job
async def publish(tenant: str, text: str, session: AsyncSession = Inject(transaction)) -> None:
    rating = await child("rate", rate.job(text))  # A Rating, to type checkers too.
    if not rating.is_spam:
        session.add(Review(tenant=tenant, text=text, stars=rating.stars))
        await current().app.aio.complete(session)  # So no crash can publish it twice.
