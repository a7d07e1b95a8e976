import sqlite3

import pytest

from hero_data.errors import HeroError
from hero_data.sources.database import open_database


def test_full_database_error_names_temporary_directory():
    with pytest.raises(HeroError, match=r"disk is full\. Set TMPDIR"), open_database() as database:
        database.executescript("PRAGMA max_page_count = 2; CREATE TABLE blobs AS SELECT zeroblob(100000)")


def test_invalid_statement_is_not_reported_as_full_disk():
    with pytest.raises(sqlite3.OperationalError, match="no such table"), open_database() as database:
        database.execute("SELECT * FROM absent")
