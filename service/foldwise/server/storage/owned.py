"""Finding and paging records. Every query here is confined to one owner's."""

from collections.abc import Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from foldwise.errors import NotFoundError, quoted
from foldwise.schemas.stored import Page
from foldwise.server.storage.database import Database
from foldwise.server.storage.ids import is_id

Record = sa.Row[*tuple[Any, ...]]
Listing = TypeVar("Listing", bound=Page)


def find(
    connection: sa.Connection,
    table: sa.Table,
    owner: str,
    record_id: str,
    columns: Sequence[sa.ColumnElement[Any]] = (),
    *,
    lock: bool = False,
) -> Record:
    """The record, with all its columns unless some are named. A lock lasts for the transaction."""
    query = sa.select(*columns or table.c).where(table.c.owner == owner, table.c.id == record_id)
    if is_id(record_id) and (
        record := connection.execute(query.with_for_update() if lock else query).first()
    ):
        return record
    noun = table.name.removesuffix("s")
    detail = f"You have no {noun} with id {quoted(record_id)}. GET /v1/{table.name} lists yours."
    raise NotFoundError(f"{noun}_not_found", detail)


def read(
    database: Database, table: sa.Table, owner: str, record_id: str, *columns: sa.ColumnElement[Any]
) -> Record:
    """`find`, outside any transaction."""
    with database.reading() as connection:
        return find(connection, table, owner, record_id, columns)


def page(
    database: Database,
    query: sa.Select[*tuple[Any, ...]],
    listing: type[Listing],
    owner: str,
    limit: int,
    after: str | None,
) -> Listing:
    """Up to `limit` records older than `after`, newest first, from the query's one table."""
    [table] = query.columns_clause_froms
    query = query.where(table.c.owner == owner).order_by(table.c.id.desc()).limit(limit + 1)
    with database.reading() as connection:
        records = connection.execute(query.where(table.c.id < after) if after else query).all()
    last = records[limit - 1].id if len(records) > limit else None
    return listing.model_validate({"items": records[:limit], "next": last}, from_attributes=True)
