"""`queuety keys`."""

import contextlib
import secrets

import click

from queuety_core import json_option, open_app, print_json, print_table


@click.command()
@click.option("--new", is_flag=True, help="Print a new random key, and do nothing else.")
@json_option
def keys(new: bool, as_json: bool) -> None:
    """Show what needs each encryption key, or make a key."""
    if new:
        key = secrets.token_hex(32)
        print_json(key) if as_json else click.echo(key)
        return
    from queuety_encryption.keyring import keyring_of
    from queuety_encryption.usage import Usage, usage_by_key

    with contextlib.closing(open_app()) as app:
        if keyring := keyring_of(app):
            keyring.hand_on_digest_key()  # Or dropping a key could change the unique keys.
        ids, used = keyring.ids if keyring else [], usage_by_key(app)
    rows = [
        {
            "id": id,
            "position": ids.index(id) + 1 if id in ids else None,
            "status": _status(id, ids, id in used),
            **vars(used.get(id, Usage())),
        }
        for id in dict.fromkeys([*ids, *used])
    ]
    if as_json:
        print_json(rows)
    elif rows:
        shown = [row | {"examples": ", ".join(row["examples"])} for row in rows]
        headers = [name.replace("_", " ") for name in rows[0]]
        print_table(headers, [[*row.values()] for row in shown])
    else:
        click.echo("[encryption] has no keys. Make one with: queuety keys --new")


def _status(id: str, ids: list[str], is_used: bool) -> str:
    if id not in ids:
        return "missing"
    if id == ids[0]:
        return "encrypts"
    return "needed" if is_used else "can be dropped"
