"""Finding and paging records. Every query here is confined to one owner's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from foldwise.errors import NotFoundError, quoted
from foldwise.server.storage.ids import is_id

Record = sa.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Page:
    items: Sequence[Record]
    next: str | None  # The next page's `after`.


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


def page(
    connection: sa.Connection,
    table: sa.Table,
    query: sa.Select[*tuple[Any, ...]],
    owner: str,
    limit: int,
    after: str | None,
) -> Page:
    """Up to `limit` records older than `after`, newest first."""
    query = query.where(table.c.owner == owner).order_by(table.c.id.desc()).limit(limit + 1)
    records = connection.execute(query.where(table.c.id < after) if after else query).all()
    return Page(records[:limit], records[limit - 1].id if len(records) > limit else None)
