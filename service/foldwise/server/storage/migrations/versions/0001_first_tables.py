"""Datasets, models, jobs and loose blobs."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_owned(
        "datasets",
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("column_count", sa.Integer, nullable=False),
        sa.Column("columns", sa.JSON, nullable=False),
    )
    _create_owned(
        "models",
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("task", sa.String, nullable=False),
        sa.Column("target", sa.JSON, nullable=False),
    )
    _create_owned(
        "jobs",
        sa.Column("idempotency_key", sa.String),
        sa.Column("fingerprint", sa.String),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
        sa.Column("available_at", sa.Double),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("worker_deaths", sa.Integer, nullable=False),
        sa.Column("lapsed_leases", sa.Integer, nullable=False),
        sa.Column("waiting_reason", sa.String),
        sa.Column("error", sa.JSON),
        sa.Column("spec", sa.String),
        sa.Column("dataset_blob", sa.String),
        sa.Column("test_blob", sa.String),
        sa.Column("result_blob", sa.String),
        sa.Column("report_blob", sa.String),
        sa.UniqueConstraint("owner", "idempotency_key", name="jobs_once_per_key"),
    )
    op.create_index("jobs_by_availability", "jobs", ["available_at"])
    op.create_index("jobs_by_finish", "jobs", ["finished_at"])
    op.create_table(
        "loose_blobs",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("remove_after", sa.Double, nullable=False),
    )


def _create_owned(name: str, *parts: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        *parts,
    )
    op.create_index(f"{name}_by_owner", name, ["owner", "id"])
