"""Temporary SQLite databases, whose memory use does not grow with the number of records."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hero_data.errors import HeroError

CACHE_KIB = 8192
_STORAGE_ERROR_CODES = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN


@contextmanager
def open_database() -> Iterator[sqlite3.Connection]:
    """Yield an empty database in an anonymous file, which is removed even if the process is killed."""
    # A generator that holds the database may be resumed by another thread.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -{CACHE_KIB}")
        try:
            yield database
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in _STORAGE_ERROR_CODES:
                raise
            raise HeroError(
                f"Cannot write a temporary file: {error}. Set TMPDIR to a directory with free space."
            ) from error
