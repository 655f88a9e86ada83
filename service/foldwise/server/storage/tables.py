"""The records. Times are seconds since 1970 on the database's clock, which replicas share."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)

REVISION = "0002"  # The newest file in migrations/versions.

metadata = MetaData()

datasets = Table(
    "datasets",
    metadata,
    Column("id", String, primary_key=True),  # Also its blob's key.
    Column("owner", String, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("size_bytes", BigInteger, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("column_count", Integer, nullable=False),
    Column("columns", JSON, nullable=False),
    Column("notices", JSON, nullable=False, server_default="[]"),
    Index("datasets_by_owner", "owner", "id"),
)

models = Table(
    "models",
    metadata,
    Column("id", String, primary_key=True),  # Also its blob's key.
    Column("owner", String, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("size_bytes", BigInteger, nullable=False),
    Column("task", String, nullable=False),
    Column("target", JSON, nullable=False),  # JSON, since PostgreSQL's text cannot hold NUL.
    Index("models_by_owner", "owner", "id"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("idempotency_key", String),
    Column("fingerprint", String),
    Column("status", String, nullable=False),
    Column("progress", Double, nullable=False, default=0),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    # When a runner may take it: the end of its lease or of a pause. Null once it has finished.
    Column("available_at", Double),
    Column(
        "attempt", Integer, nullable=False, default=0
    ),  # The fencing token: each claim raises it.
    Column("worker_deaths", Integer, nullable=False, default=0),
    Column("lapsed_leases", Integer, nullable=False, default=0),
    Column("waiting_reason", String),
    Column("error", JSON(none_as_null=True)),
    Column("spec", String),  # The request without its data, as JSON.
    Column("dataset_blob", String),
    Column("test_blob", String),
    Column("result_blob", String),
    Column("report_blob", String),
    UniqueConstraint("owner", "idempotency_key", name="jobs_once_per_key"),
    Index("jobs_by_owner", "owner", "id"),
    Index("jobs_by_availability", "available_at"),
    Index("jobs_by_finish", "finished_at"),
)

job_outputs = (jobs.c.result_blob, jobs.c.report_blob)
job_inputs = (jobs.c.dataset_blob, jobs.c.test_blob)

# Blobs that no record owns: those being written, those being deleted, and jobs' inputs.
loose_blobs = Table(
    "loose_blobs",
    metadata,
    Column("key", String, primary_key=True),
    Column("remove_after", Double, nullable=False),
)
