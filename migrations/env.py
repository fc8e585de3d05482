"""Alembic's entry point: from `store.revisions`, or by hand as `alembic -x db=PATH upgrade head`."""

from pathlib import Path

from alembic import context
from sqlalchemy import Connection

from lifestore.store import schema
from lifestore.store.connections import connect


def _is_declared(name: str | None, kind: str, _parents: object) -> bool:
    """Keeps autogenerate away from the search index's tables, which SQLAlchemy cannot declare."""
    return kind != "table" or not str(name).startswith("pattern_text")


def _migrate(connection: Connection) -> None:
    """Inside the caller's transaction, which makes the whole upgrade atomic."""
    context.configure(
        connection, target_metadata=schema.metadata, include_name=_is_declared, transactional_ddl=True
    )
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    _migrate(given)
else:
    with connect(Path(context.get_x_argument(as_dictionary=True)["db"])) as own:
        own.exec_driver_sql("BEGIN IMMEDIATE")
        _migrate(own)
        own.exec_driver_sql("COMMIT")
