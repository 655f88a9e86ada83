"""The records. Times are seconds since 1970 on the database's clock, which replicas share."""

import sqlalchemy as sa

REVISION = "0005"  # The newest file in migrations/versions.

metadata = sa.MetaData()

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.String, primary_key=True),  # Also its blob's key.
    sa.Column("owner", sa.String, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("size_bytes", sa.BigInteger, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("column_count", sa.Integer, nullable=False),
    sa.Column("columns", sa.JSON, nullable=False),
    sa.Column("notices", sa.JSON, nullable=False, server_default="[]"),
    sa.Index("datasets_by_owner", "owner", "id"),
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.String, primary_key=True),  # Also its blob's key.
    sa.Column("owner", sa.String, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("size_bytes", sa.BigInteger, nullable=False),
    sa.Column("task", sa.String, nullable=False),
    sa.Column("target", sa.JSON, nullable=False),  # JSON, since PostgreSQL's text cannot hold NUL.
    sa.Column("rows", sa.BigInteger),
    sa.Column("name", sa.JSON),
    sa.Column("estimate", sa.JSON),
    sa.Column("request", sa.JSON),
    sa.Index("models_by_owner", "owner", "id"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("owner", sa.String, nullable=False),
    sa.Column("idempotency_key", sa.String),
    sa.Column("fingerprint", sa.String),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("progress", sa.Double, nullable=False, default=0),
    sa.Column("expected_seconds", sa.Double),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double),
    # When a runner may take it: the end of its lease or of a pause. Null once it has finished.
    sa.Column("available_at", sa.Double),
    # The fencing token: each claim raises it.
    sa.Column("attempt", sa.Integer, nullable=False, default=0),
    sa.Column("worker_deaths", sa.Integer, nullable=False, default=0),
    sa.Column("lapsed_leases", sa.Integer, nullable=False, default=0),
    sa.Column("waiting_reason", sa.String),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("spec", sa.String),  # The request without its data, as JSON, until the job ends.
    sa.Column("dataset_blob", sa.String),
    sa.Column("test_blob", sa.String),
    sa.Column("model_id", sa.String),
    sa.Column("result_blob", sa.String),
    sa.Column("report_blob", sa.String),
    sa.UniqueConstraint("owner", "idempotency_key", name="jobs_once_per_key"),
    sa.Index("jobs_by_owner", "owner", "id"),
    sa.Index("jobs_by_availability", "available_at"),
    sa.Index("jobs_by_finish", "finished_at"),
)

UNFINISHED = jobs.c.available_at.is_not(None)
job_outputs = (jobs.c.result_blob, jobs.c.report_blob)
job_inputs = (jobs.c.dataset_blob, jobs.c.test_blob)

# Each start of a job gives its owner the next number.
job_turns = sa.Table(
    "job_turns",
    metadata,
    sa.Column("owner", sa.String, primary_key=True),
    sa.Column("turn", sa.BigInteger, nullable=False),
)

blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("owner", sa.String, nullable=False),
    # Either may be null for a blob from before revision 0004, until it has been read.
    sa.Column("size_bytes", sa.BigInteger),
    sa.Column("checksum", sa.String),
    sa.Index("blobs_by_owner", "owner", "size_bytes"),
)

# One row: the key of the empty blob by which this database knows its blob store.
blob_store = sa.Table(
    "blob_store",
    metadata,
    sa.Column("mark", sa.String, primary_key=True),
    sa.Column("is_marked", sa.Boolean, nullable=False),
)

# Blobs that no record owns: those being written, those being deleted, and jobs' inputs.
loose_blobs = sa.Table(
    "loose_blobs",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("remove_after", sa.Double, nullable=False),
)
