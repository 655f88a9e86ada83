"""The notices from reading a dataset."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("notices", sa.JSON, nullable=False, server_default="[]"))
