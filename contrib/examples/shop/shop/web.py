"""The HTTP API. Serve it with `uvicorn --factory shop.web:create_app`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Path, Request
from pydantic import BaseModel, Field, SecretStr
from sqlalchemy.ext.asyncio import AsyncSession

from queuety import (
    FlowNotFound,
    InvalidState,
    JobNotFound,
    ambient_app,
    dashboard,
    flow_jobs,
    get_flow,
    signal,
)
from shop import catalog, db, reviews
from shop.db import Order, Product, Review, money
from shop.mail import tell_buyer
from shop.refunds import APPROVAL, Refund
from shop.staff import authorize_dashboard, require_staff


async def _sessions(request: Request) -> db.Sessions:
    sessions: db.Sessions = request.app.state.sessions
    return sessions


Sessions = Annotated[db.Sessions, Depends(_sessions)]
Tenant = Annotated[str, Path(pattern=r"^[a-z0-9]{1,30}$")]
OrderId = Annotated[int, Path(ge=1, lt=2**31)]
Account = Annotated[SecretStr, Body(embed=True, min_length=8, max_length=34)]
ReviewText = Annotated[str, Body(embed=True, min_length=1, max_length=2000)]

public = APIRouter(prefix="/shops/{tenant}")
staff = APIRouter(dependencies=[Depends(require_staff)])


class NewOrder(BaseModel):
    email: Annotated[str, Field(pattern=r"^[A-Za-z0-9.+_-]+@[A-Za-z0-9.-]+$", max_length=254)]
    sku: str
    quantity: Annotated[int, Field(ge=1, le=100)] = 1


@public.post("/orders", status_code=201)
async def place_order(tenant: Tenant, new: NewOrder, sessions: Sessions) -> dict[str, int]:
    async with sessions.begin() as session:
        product = await session.get(Product, (tenant, new.sku))
        if product is None:
            raise HTTPException(404, "There is no such product.")
        item, total = f"{new.quantity} x {product.name}", new.quantity * product.price
        order = Order(tenant=tenant, email=new.email, item=item, total=total)
        session.add(order)
        await session.flush()
        # One commit stores the order and its mail: there is never one without the other.
        subject = f"Order {order.id} is confirmed"
        await tell_buyer(session, order, subject, f"{item}, {money(total)} in all.")
        return {"id": order.id}


@public.get("/orders/{id}")
async def show_order(tenant: Tenant, id: OrderId, sessions: Sessions) -> dict[str, str]:
    async with sessions.begin() as session:
        order = await _order(session, tenant, id)
        return {"item": order.item, "total": money(order.total), "status": order.status}


@public.post("/orders/{id}/refund", status_code=202)
async def ask_for_refund(tenant: Tenant, id: OrderId, account: Account, sessions: Sessions) -> None:
    async with sessions.begin() as session:
        order = await _order(session, tenant, id)
        if order.status == "refunded":
            raise HTTPException(409, "The order has been refunded.")
        # A second request while the first is open gets the first's job.
        order.refund_job = await Refund(order=id, account=account).dispatch_async(
            connection=session, unique=str(id), unique_until="ended"
        )


@staff.post("/shops/{tenant}/orders/{id}/refund/verdict", status_code=204)
async def give_verdict(
    tenant: Tenant, id: OrderId, approved: Annotated[bool, Body(embed=True)], sessions: Sessions
) -> None:
    async with sessions.begin() as session:
        job = (await _order(session, tenant, id)).refund_job
    if job is None:
        raise HTTPException(409, "No refund has been asked for.")
    app = ambient_app()
    try:
        await app.aio.call(signal, app, job, APPROVAL, approved)
    except (InvalidState, JobNotFound):
        raise HTTPException(409, "The refund has been decided.") from None


@public.post("/reviews", status_code=202)
async def add_review(tenant: Tenant, text: ReviewText) -> None:
    await reviews.publish.dispatch_async(tenant, text)


@public.get("/reviews")
async def show_reviews(tenant: Tenant, sessions: Sessions) -> list[dict[str, object]]:
    newest = sa.select(Review).filter_by(tenant=tenant).order_by(Review.id.desc()).limit(100)
    async with sessions() as session:
        return [{"text": it.text, "stars": it.stars} for it in await session.scalars(newest)]


@staff.post("/shops/{tenant}/imports", status_code=202)
def import_products(
    tenant: Tenant, file: Annotated[bytes, Body(media_type="text/csv")]
) -> dict[str, str]:
    try:
        return {"id": catalog.import_of(tenant, file.decode("utf-8-sig")).dispatch()}
    except UnicodeDecodeError:
        raise HTTPException(422, "The file is not UTF-8. Save it as “CSV UTF-8”.") from None
    except ValueError as error:
        raise HTTPException(422, str(error)) from None


@staff.get("/imports/{id}")
def show_import(id: str) -> dict[str, object]:
    try:
        flow, failed = get_flow(ambient_app(), id), flow_jobs(ambient_app(), id, state="failed")
    except FlowNotFound:
        raise HTTPException(404, "There is no such import.") from None
    return {"state": flow.state, "progress": flow.progress, "errors": [j.error for j in failed]}


@asynccontextmanager
async def lifespan(api: FastAPI) -> AsyncIterator[None]:
    async with asynccontextmanager(db.open_database)() as sessions:
        async with sessions.begin() as session:
            await (await session.connection()).run_sync(db.Base.metadata.create_all)
        api.state.sessions = sessions
        yield


def create_app() -> FastAPI:
    api = FastAPI(title="Shop", lifespan=lifespan)
    api.include_router(public)
    api.include_router(staff)
    api.mount("/jobs", dashboard.create_app(ambient_app(), authorize=authorize_dashboard))
    return api


async def _order(session: AsyncSession, tenant: str, id: int) -> Order:
    order = await session.get(Order, id, with_for_update=True)
    if order is None or order.tenant != tenant:
        raise HTTPException(404, "There is no such order.")
    return order
