"""Imports a CSV file of products as a batch, a hundred rows to a job."""

import csv
import io
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.ext.asyncio import AsyncSession

from queuety import Batch, Dispatchable, Fail, Inject, results
from shop.db import Product, transaction
from shop.mail import to_staff

ROWS_PER_JOB = 100


class Row(BaseModel):
    sku: Annotated[str, Field(min_length=1)]
    name: Annotated[str, Field(min_length=1)]
    price: Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=2)]


class ImportRows(Dispatchable):
    tenant: str
    first: int
    rows: list[list[str]]
    session: AsyncSession = Inject(transaction)

    async def handle(self) -> int:
        for number, cells in enumerate(self.rows, self.first):
            row = _parse(number, cells)
            price = int(row.price * 100)
            product = Product(tenant=self.tenant, sku=row.sku, name=row.name, price=price)
            await self.session.merge(product)
        return len(self.rows)


class ImportEnded(Dispatchable):
    tenant: str
    succeeded: bool

    def handle(self) -> None:
        count = sum(result or 0 for result in results())
        subject = "Import finished" if self.succeeded else "Import failed in part"
        to_staff(self.tenant, subject, f"{count} product(s) were imported.").dispatch()


def import_of(tenant: str, text: str) -> Batch:
    """Return the batch for a file, or raise `ValueError` if it is not a file of products."""
    try:
        table = [row for row in csv.reader(io.StringIO(text, newline="")) if row]
    except csv.Error as error:
        raise ValueError(f"The file is not CSV: {error}.") from None
    if table[:1] != [list(Row.model_fields)]:
        raise ValueError("The file's first line must be: sku,name,price")
    return Batch(
        [
            ImportRows(tenant=tenant, first=start + 1, rows=table[start : start + ROWS_PER_JOB])
            for start in range(1, len(table), ROWS_PER_JOB)
        ],
        then=ImportEnded(tenant=tenant, succeeded=True),
        catch=ImportEnded(tenant=tenant, succeeded=False),
        name=f"Product import for {tenant}",
    )


def _parse(number: int, cells: list[str]) -> Row:
    """Another attempt would meet the same row, so a bad one fails its job at once."""
    if len(cells) != len(Row.model_fields):
        raise Fail(f"Row {number} has {len(cells)} cells, not {len(Row.model_fields)}.")
    try:
        return Row.model_validate(dict(zip(Row.model_fields, cells, strict=True)))
    except ValidationError as error:
        problem = error.errors()[0]
        raise Fail(f"Row {number}, {problem['loc'][0]}: {problem['msg']}.") from None
