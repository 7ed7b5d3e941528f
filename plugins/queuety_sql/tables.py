"""The tables as they are today: those of schema version 1, with every addition."""

import sqlalchemy as sa

from queuety_sql.first_version import FirstTables


class Tables(FirstTables):
    """What statements are built from. Whatever is added here needs an entry in `ADDITIONS`."""

    def __init__(self, schema: str | None) -> None:
        super().__init__(schema)
        # This column is itself the first addition, so its count starts at 1.
        self.version.append_column(
            sa.Column("additions", sa.Integer, nullable=False, server_default=sa.text("1"))
        )
