"""Alembic runs this. The server hands it an open connection, and the models when a revision is written."""

from alembic import context

attributes = context.config.attributes
context.configure(
    connection=attributes["connection"],
    target_metadata=attributes.get("metadata"),
    render_as_batch=True,  # SQLite alters a table by copying it.
    **attributes.get("options", {}),
)
context.run_migrations()
