"""Alembic runs this, inside the transaction and the lock that `Database` holds."""

from alembic import context

from foldwise.server.storage.schema import VERSION_TABLE

connection = context.config.attributes["connection"]
context.configure(connection=connection, version_table=VERSION_TABLE, render_as_batch=True)
context.run_migrations()
