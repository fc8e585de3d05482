"""Which format a store has, and bringing it to the current one."""

import logging
import threading
from functools import cache
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.dialects.sqlite import dialect
from sqlalchemy.schema import CreateIndex, CreateTable, ExecutableDDLElement

from lifestore.errors import DamageError, StoreError
from lifestore.store import schema
from lifestore.store.connections import driver_of

_alembic_turn = threading.Lock()  # It keeps a migration's context in globals.


def of_store(connection: Connection, path: Path | None) -> str | None:
    """None for a blank file. Refuses any other that this release cannot use."""
    owner, tables = connection.exec_driver_sql(
        "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
    ).one()
    if not owner and not tables:
        if path and path.stat().st_size == 1:  # SQLite takes such a file for an empty one.
            raise StoreError(f"{path} is not a lifestore store")
        return None
    if owner != schema.APPLICATION_ID:
        raise StoreError(f"{path} is not a lifestore store: it is another program's database")
    revision = None
    if connection.exec_driver_sql("PRAGMA table_info(alembic_version)").all():
        revision = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
    if revision is None:
        raise DamageError(f"the store {path} is damaged: it does not say its format; restore a backup")
    if revision not in schema.REVISIONS:
        raise StoreError(
            f"{path} is from a newer release of lifestore: it has format {revision!r}, "
            f"and this release reads formats up to {schema.REVISIONS[-1]!r}"
        )
    return str(revision)


def is_older(revision: str | None) -> bool:
    return revision in schema.REVISIONS[:-1]


def supply_later_tables(connection: Connection, revision: str | None) -> None:
    """Lets an older store be read as it is. The empty tables are temporary, and go with the transaction."""
    known = schema.REVISIONS[: schema.REVISIONS.index(revision) + 1]
    for table, role in schema.ROLES.items():
        if role.since not in known:
            connection.exec_driver_sql(_sql(CreateTable(table)).replace("TABLE", "TEMP TABLE", 1))


def make_current(connection: Connection, revision: str | None) -> None:
    """Makes or upgrades the store in one transaction. The caller holds the write lock."""
    driver = driver_of(connection)
    # The first commit with anything to lose syncs this one too.
    driver.executescript("PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE")
    try:
        (_migrate if revision else create_tables)(connection)
        driver.commit()
    finally:
        driver.rollback()
        driver.execute("PRAGMA synchronous = FULL")


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    notice = "Upgrading the store to format %s, which older releases cannot open."
    logging.getLogger("lifestore").info(notice, schema.REVISIONS[-1])
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "lifestore.migrations:.")
    with _alembic_turn:
        command.upgrade(config, schema.REVISIONS[-1])


def create_tables(connection: Connection) -> None:
    for statement in _creation_statements():
        connection.exec_driver_sql(statement)


@cache
def _creation_statements() -> list[str]:
    """SQL that makes an empty store. Importing Alembic would take a hundred times as long as running it."""
    tables = schema.metadata.tables.values()
    return [
        *(_sql(CreateTable(table)) for table in tables),
        *(_sql(CreateIndex(index)) for table in tables for index in table.indexes),
        f"CREATE VIRTUAL TABLE pattern_text USING {schema.TEXT_INDEX}",
        f"INSERT INTO alembic_version VALUES ('{schema.REVISIONS[-1]}')",
        f"PRAGMA application_id = {schema.APPLICATION_ID}",
    ]


def _sql(definition: ExecutableDDLElement) -> str:
    return str(definition.compile(dialect=dialect()))
