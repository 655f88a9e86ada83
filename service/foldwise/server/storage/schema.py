"""Bringing a database's tables up to date."""

import sqlalchemy as sa

from foldwise.errors import UnavailableError
from foldwise.server.storage.tables import REVISION, metadata

VERSION_TABLE = "foldwise_version"

_version = sa.Table(
    VERSION_TABLE, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)
# These revisions were noted under Alembic's default name, which other applications use too.
_EARLY_REVISIONS = ("0001", "0002")
_early_version = sa.table("alembic_version", sa.column("version_num"))


def is_current(connection: sa.Connection) -> bool:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return False
    revision: str = connection.scalar(_version.select()) or ""
    if revision > REVISION:
        detail = "The database was written by a newer Foldwise. Upgrade this server."
        raise UnavailableError("database_too_new", detail)
    return revision == REVISION


def upgrade(connection: sa.Connection) -> None:
    """Call this in a transaction that no other upgrade overlaps."""
    from alembic import command, config  # Slow to import, and needed once for each release.

    present = set(sa.inspect(connection).get_table_names())
    if VERSION_TABLE not in present:
        if {"loose_blobs", _early_version.name} <= present:
            _carry_early_revision_over(connection)
        else:
            _refuse_namesakes(present)
    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", "foldwise.server.storage:migrations")
    command.upgrade(alembic, REVISION)


def _carry_early_revision_over(connection: sa.Connection) -> None:
    noted = _early_version.c.version_num
    revision = connection.scalar(sa.select(sa.func.min(noted)).where(noted.in_(_EARLY_REVISIONS)))
    _version.create(connection)
    connection.execute(_version.insert().values(version_num=revision or _EARLY_REVISIONS[0]))
    # An earlier Foldwise looks only there, and must see that the database is beyond it.
    moved = _early_version.update().where(noted == revision)
    connection.execute(moved.values(version_num=f"see {VERSION_TABLE}"))


def _refuse_namesakes(present: set[str]) -> None:
    if namesakes := sorted(present & metadata.tables.keys()):
        detail = (
            f"The database has another application's table named {namesakes[0]}. Give Foldwise "
            "a database or a schema of its own in FOLDWISE_DATABASE_URL."
        )
        raise UnavailableError("database_in_use", detail)
