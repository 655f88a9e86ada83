"""Stored datasets and models. Each owner sees only their own."""

import msgspec
import sqlalchemy as sa

from foldwise.data.table import Table
from foldwise.ingest.stored_table import dump_table, load_table
from foldwise.schemas.stored import (
    DatasetDescription,
    DatasetEntry,
    DatasetPage,
    ModelEntry,
    ModelPage,
)
from foldwise.server.settings import Settings
from foldwise.server.storage import owned, places
from foldwise.server.storage.blobs import Blobs, Stream
from foldwise.server.storage.pairing import check_pairing
from foldwise.server.storage.quota import Quota
from foldwise.server.storage.tables import datasets, models


class _ModelHeading(msgspec.Struct):
    task: str
    target: str
    name: str | None = None
    rows: int | None = None
    estimate: object = None
    request: object = None


class Store:
    """Opening one touches nothing. Methods block, and may be called from several threads."""

    def __init__(self, settings: Settings) -> None:
        self.database = places.database(settings)
        self._backend = places.backend(settings)
        self.quota = Quota(settings, self.database, self._backend)
        self.blobs = Blobs(self.database, self._backend, self.quota)
        self._breakers = list(filter(None, [self.database.breaker, self._backend.breaker]))

    def watch(self) -> None:
        """Look for a part that hangs. Workers may be stopped before they find one."""
        for breaker in self._breakers:
            breaker.watch()

    def hung(self) -> tuple[str, ...]:
        """The names of the parts that this process has given up waiting for."""
        return tuple(breaker.name for breaker in self._breakers if breaker.is_open)

    def avoid(self, hung: tuple[str, ...]) -> None:
        """Learn from another process, so that this one need not wait to find out."""
        for breaker in self._breakers:
            if breaker.name in hung:
                breaker.open()

    def check(self) -> None:
        """Raise `UnavailableError` if nothing could be stored just now."""
        self.database.check()
        check_pairing(self.database, self._backend)
        self._backend.check()

    def close(self) -> None:
        self.database.close()

    def put_dataset(self, owner: str, table: Table) -> DatasetDescription:
        content = dump_table(table)
        with self.blobs.written(owner, content) as key, self.database.writing() as connection:
            self.blobs.keep(connection, key)
            insert = datasets.insert().values(
                id=key,
                owner=owner,
                created_at=self.database.now,
                size_bytes=len(content),
                rows=table.row_count,
                column_count=len(table.columns),
                columns=[{"name": column.name, "kind": column.kind} for column in table.columns],
                notices=[own.model_dump() for own in table.notices],
            )
            record = connection.execute(insert.returning(datasets)).one()
        return DatasetDescription.model_validate(record, from_attributes=True)

    def load_dataset(self, owner: str, dataset_id: str) -> Table:
        owned.read(self.database, datasets, owner, dataset_id, datasets.c.id)
        return load_table(self.blobs.read(dataset_id, f"Dataset {dataset_id}", mapped=True))

    def describe_dataset(self, owner: str, dataset_id: str) -> DatasetDescription:
        record = owned.read(self.database, datasets, owner, dataset_id)
        return DatasetDescription.model_validate(record, from_attributes=True)

    def list_datasets(self, owner: str, limit: int, after: str | None = None) -> DatasetPage:
        query = sa.select(*(datasets.c[name] for name in DatasetEntry.model_fields))
        return owned.page(self.database, query, DatasetPage, owner, limit, after)

    def delete_dataset(self, owner: str, dataset_id: str) -> None:
        """An unfinished job that reads it keeps its bytes until that job ends."""
        self._delete(datasets, owner, dataset_id)

    def put_model(self, owner: str, document: bytes) -> str:
        """Store a model document, and give its id."""
        with self.blobs.written(owner, document) as key, self.database.writing() as connection:
            self.record_model(connection, owner, key, document)
        return key

    def record_model(self, connection: sa.Connection, owner: str, key: str, content: bytes) -> None:
        """Make a written blob a model, as part of the caller's transaction."""
        heading = msgspec.json.decode(content, type=_ModelHeading)
        self.blobs.keep(connection, key)
        insert = models.insert().values(
            id=key,
            owner=owner,
            created_at=self.database.now,
            size_bytes=len(content),
            **msgspec.structs.asdict(heading),
        )
        connection.execute(insert)

    def load_model(self, owner: str, model_id: str) -> bytes:
        self.check_model(owner, model_id)
        return bytes(self.blobs.read(model_id, f"Model {model_id}"))

    def stream_model(self, owner: str, model_id: str) -> Stream:
        self.check_model(owner, model_id)
        return self.blobs.stream(model_id, f"Model {model_id}")

    def check_model(self, owner: str, model_id: str) -> None:
        """Raise `NotFoundError` unless this owner has it."""
        owned.read(self.database, models, owner, model_id, models.c.id)

    def list_models(self, owner: str, limit: int, after: str | None = None) -> ModelPage:
        query = sa.select(*(models.c[name] for name in ModelEntry.model_fields))
        return owned.page(self.database, query, ModelPage, owner, limit, after)

    def delete_model(self, owner: str, model_id: str) -> None:
        self._delete(models, owner, model_id)

    def _delete(self, table: sa.Table, owner: str, record_id: str) -> None:
        def delete(connection: sa.Connection) -> None:
            owned.find(connection, table, owner, record_id, columns=[table.c.id], lock=True)
            connection.execute(table.delete().where(table.c.id == record_id))
            self.blobs.discard(connection, record_id)

        self.database.freeing(delete)
        self.blobs.remove([record_id])
