import pytest
from shop.catalog import ImportRows

pytestmark = pytest.mark.anyio

STAFF = "staff@acme.example"
ROWS = [f"p{n},Product {n},{n}.50" for n in range(250)]


async def upload(client, *lines):
    body = "\n".join(lines).encode(errors="surrogateescape")
    return await client.post(
        "/shops/acme/imports", content=body, headers={"content-type": "text/csv"}
    )


async def test_a_file_is_imported_in_parts_and_reported_once(client, buy, queuety, mailbox):
    status = f"/imports/{(await upload(client, 'sku,name,price', *ROWS)).json()['id']}"
    queuety.assert_pushed(ImportRows, times=3)
    assert (await client.get(status)).json()["progress"] == 0

    await queuety.drain_async(raise_errors=True)
    assert (await client.get(status)).json() == {"state": "done", "progress": 1, "errors": []}
    assert mailbox.to(STAFF) == [("Import finished", "250 product(s) were imported.")]
    assert (await client.get(await buy(sku="p249"))).json()["total"] == "249.50"


async def test_a_bad_row_fails_only_its_part_and_is_named(client, queuety, mailbox):
    flow = (await upload(client, "sku,name,price", *ROWS, "x,X,free")).json()["id"]
    await queuety.drain_async()
    [error] = (await client.get(f"/imports/{flow}")).json()["errors"]
    assert "Row 252, price" in error
    assert mailbox.to(STAFF) == [("Import failed in part", "200 product(s) were imported.")]


@pytest.mark.parametrize(
    "text", ["", "name,price", "\udcff", "sku,name,price\n" + "x" * 200_000], ids=len
)
async def test_a_file_of_another_kind_is_refused_whole(client, queuety, text):
    assert (await upload(client, text)).status_code == 422
    queuety.assert_not_pushed()


async def test_a_file_in_another_encoding_is_told_how_to_be_saved(client):
    assert "UTF-8" in (await upload(client, "sku,name,price", "cafe,Caf\udce9,1")).json()["detail"]


async def test_an_unknown_import_is_not_found(client):
    assert (await client.get("/imports/nonsense")).status_code == 404
