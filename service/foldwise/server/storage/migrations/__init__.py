"""Alembic's scripts. Add a file to `versions/`, and name it in `tables.REVISION`."""
