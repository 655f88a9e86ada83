"""Where the settings say that things are kept. A place that would lose them is refused."""

from importlib.util import find_spec
from pathlib import Path
from urllib.request import url2pathname

import sqlalchemy as sa

from foldwise.errors import UnusableError
from foldwise.server.settings import Settings
from foldwise.server.storage.backends import Backend, Bucket, Folder
from foldwise.server.storage.database import Database
from foldwise.server.storage.sqlite import SQLite


def database(settings: Settings) -> Database:
    if settings.database_url is None:
        return SQLite(sa.URL.create("sqlite", database=str(settings.data_dir / "foldwise.sqlite")))
    text = settings.database_url.get_secret_value()
    scheme, _, place = text.partition("://")
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        require_extra("postgres", "psycopg", "FOLDWISE_DATABASE_URL")
        from foldwise.server.storage.postgresql import PostgreSQL

        return PostgreSQL(sa.make_url(f"postgresql+psycopg://{place}"))
    if scheme == "sqlite" and place.startswith("/") and place not in ("/", "/:memory:"):
        return SQLite(sa.make_url(text))
    detail = "FOLDWISE_DATABASE_URL must be postgresql://user:password@host/name or sqlite:///file."
    raise UnusableError("invalid_setting", detail)


def backend(settings: Settings) -> Backend:
    if settings.blob_url is None:
        return Folder(settings.data_dir / "blobs")
    scheme, _, place = settings.blob_url.partition("://")
    if scheme == "s3" and place:
        return Bucket(settings.blob_url)
    if scheme == "file" and place.startswith("/"):
        return Folder(Path(url2pathname(place)))
    detail = "FOLDWISE_BLOB_URL must be s3://bucket/prefix or file:///folder."
    raise UnusableError("invalid_setting", detail)


def require_extra(extra: str, module: str, setting: str) -> None:
    if find_spec(module) is None:
        detail = f"{setting} needs the '{extra}' extra. In the checkout: pip install '.[{extra}]'"
        raise UnusableError("invalid_setting", detail)
