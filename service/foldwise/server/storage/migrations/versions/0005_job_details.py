"""How long a job is expected to take, and the model that it saved."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("expected_seconds", sa.Double))
    op.add_column("jobs", sa.Column("model_id", sa.String))
