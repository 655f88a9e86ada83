"""Each blob's owner, size and checksum; the blob store's mark; and owners' turns at jobs."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# Checksums, and the sizes of jobs' blobs, need the bytes: `Blobs.add_checksums` reads them later.
_DESCRIBE_BLOBS = """
INSERT INTO blobs (key, owner, size_bytes)
SELECT key, MIN(owner), MAX(size_bytes) FROM (
    SELECT id AS key, owner, size_bytes FROM datasets
    UNION ALL SELECT id, owner, size_bytes FROM models
    UNION ALL SELECT result_blob, owner, NULL FROM jobs
    UNION ALL SELECT report_blob, owner, NULL FROM jobs
    UNION ALL SELECT dataset_blob, owner, NULL FROM jobs WHERE available_at IS NOT NULL
    UNION ALL SELECT test_blob, owner, NULL FROM jobs WHERE available_at IS NOT NULL
) AS named WHERE key IS NOT NULL GROUP BY key
"""


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("size_bytes", sa.BigInteger),
        sa.Column("checksum", sa.String),
    )
    op.execute(_DESCRIBE_BLOBS)
    op.create_index("blobs_by_owner", "blobs", ["owner", "size_bytes"])
    op.create_table(
        "job_turns",
        sa.Column("owner", sa.String, primary_key=True),
        sa.Column("turn", sa.BigInteger, nullable=False),
    )
    blob_store = op.create_table(
        "blob_store",
        sa.Column("mark", sa.String, primary_key=True),
        sa.Column("is_marked", sa.Boolean, nullable=False),
    )
    op.bulk_insert(blob_store, [{"mark": f"store-{secrets.token_hex(20)}", "is_marked": False}])
    # They hash the stored form of a request, which has changed, so no retry could match them.
    op.execute("UPDATE jobs SET fingerprint = NULL")
