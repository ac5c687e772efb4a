"""The first format in SQL. A new record is made from `streams.record.schema` and stamped with the newest revision."""

revision = "2"
down_revision = None


def upgrade() -> None:
    """No earlier format has tables to alter."""
