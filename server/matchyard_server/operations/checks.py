"""Checks of what a server needs. Each returns a description, or raises a MatchyardError."""

import os
import shutil
from pathlib import Path

from sqlalchemy import inspect, make_url
from sqlalchemy.exc import DatabaseError

from matchyard.broker import check_broker
from matchyard.errors import MachineError
from matchyard_server.db import open_engine
from matchyard_server.settings import MB, ServerSettings


def check_database(settings: ServerSettings) -> str:
    engine = open_engine(settings)
    is_sqlite = engine.dialect.name == "sqlite"
    if is_sqlite and not Path(engine.url.database or "").exists():
        return f"none yet; it will be created at {engine.url.database}"
    try:
        with engine.connect() as connection:
            if (
                is_sqlite
                and (verdict := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok"
            ):
                raise MachineError(f"{engine.url} is damaged: {verdict}")
            tables = len(inspect(connection).get_table_names())
    except DatabaseError as error:
        raise MachineError(f"Cannot use {engine.url}: {error.orig}") from error
    finally:
        engine.dispose()
    return f"{engine.url} answers, with {tables} tables"


def check_queue(settings: ServerSettings) -> str:
    if settings.broker_url is None and not settings.data.exists():
        return "embedded; it will be created in the data folder"
    check_broker(settings.broker)
    return f"{make_url(settings.broker_url) if settings.broker_url else 'embedded, and it'} answers"


def check_disk(settings: ServerSettings) -> str:
    data = settings.data.absolute()
    folder = next(folder for folder in (data, *data.parents) if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise MachineError(f"Cannot write in {folder}.")
    free_mb = shutil.disk_usage(folder).free // MB
    if free_mb < settings.min_free_disk_mb:
        raise MachineError(f"Only {free_mb:,} MB are free for {data}, so uploads are refused.")
    return f"{free_mb:,} MB free for {data}"
