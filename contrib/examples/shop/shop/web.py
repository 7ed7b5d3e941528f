"""The HTTP API. Serve it with `uvicorn --factory shop.web:create_app`."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Path
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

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
from shop import catalog, db
from shop.db import Order, Product, money, transaction
from shop.mail import SendMail
from shop.refunds import APPROVAL, Refund
from shop.staff import authorize_dashboard, require_staff

Tenant = Annotated[str, Path(pattern=r"^[a-z0-9]{1,30}$")]
OrderId = Annotated[int, Path(ge=1, lt=2**31)]

public = APIRouter(prefix="/shops/{tenant}")
staff = APIRouter(dependencies=[Depends(require_staff)])


class NewOrder(BaseModel):
    email: Annotated[str, Field(pattern=r"^[A-Za-z0-9.+_-]+@[A-Za-z0-9.-]+$", max_length=254)]
    sku: str
    quantity: Annotated[int, Field(ge=1, le=100)] = 1


@public.post("/orders", status_code=201)
def place_order(tenant: Tenant, new: NewOrder) -> dict[str, int]:
    with transaction() as session:
        product = session.get(Product, (tenant, new.sku))
        if product is None:
            raise HTTPException(404, "There is no such product.")
        item, total = f"{new.quantity} x {product.name}", new.quantity * product.price
        order = Order(tenant=tenant, email=new.email, item=item, total=total)
        session.add(order)
        session.flush()
        # One commit stores the order and its mail: there is never one without the other.
        SendMail(
            tenant=tenant,
            to=order.email,
            subject=f"Order {order.id} is confirmed",
            body=f"{item}, {money(total)} in all.",
        ).dispatch(connection=session)
        return {"id": order.id}


@public.get("/orders/{id}")
def show_order(tenant: Tenant, id: OrderId) -> dict[str, str]:
    with transaction() as session:
        order = _order(session, tenant, id)
        return {"item": order.item, "total": money(order.total), "status": order.status}


@public.post("/orders/{id}/refund", status_code=202)
def ask_for_refund(tenant: Tenant, id: OrderId) -> None:
    with transaction() as session:
        order = _order(session, tenant, id)
        if order.status == "refunded":
            raise HTTPException(409, "The order has been refunded.")
        # A second request while the first is open gets the first's job.
        order.refund_job = Refund(order=id).dispatch(
            connection=session, unique=True, unique_until="ended"
        )


@staff.post("/shops/{tenant}/orders/{id}/refund/verdict", status_code=204)
def give_verdict(tenant: Tenant, id: OrderId, approved: Annotated[bool, Body(embed=True)]) -> None:
    with transaction() as session:
        job = _order(session, tenant, id).refund_job
    if job is None:
        raise HTTPException(409, "No refund has been asked for.")
    try:
        signal(ambient_app(), job, APPROVAL, approved)
    except (InvalidState, JobNotFound):
        raise HTTPException(409, "The refund has been decided.") from None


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


def create_app() -> FastAPI:
    db.Base.metadata.create_all(db.engine())
    api = FastAPI(title="Shop")
    api.include_router(public)
    api.include_router(staff)
    api.mount("/jobs", dashboard.create_app(ambient_app(), authorize=authorize_dashboard))
    return api


def _order(session: Session, tenant: str, id: int) -> Order:
    order = session.get(Order, id, with_for_update=True)
    if order is None or order.tenant != tenant:
        raise HTTPException(404, "There is no such order.")
    return order
