"""What tells stored models apart."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("models", sa.Column("rows", sa.BigInteger))
    for name in "name", "estimate", "request":
        op.add_column("models", sa.Column(name, sa.JSON))
