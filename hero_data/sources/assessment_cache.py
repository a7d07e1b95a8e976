"""The assessments of the last preparation, so that the next one assesses only new and edited records."""

import sqlite3
from collections.abc import Iterator
from compression.zstd import ZstdFile
from contextlib import ExitStack, contextmanager

from upath import UPath

from hero_data.runtime import checkpoints
from hero_data.runtime.checkpoints import Entry
from hero_data.sources.database import open_database

FILE_NAME = "assessments"


class AssessmentCache:
    """Reads the previous entries, and writes the current ones. The key is a record's `source_id`."""

    def __init__(self, database: sqlite3.Connection, new_file: ZstdFile | None) -> None:
        self._database, self._new_file = database, new_file

    def get_entry(self, key: str) -> Entry | None:
        row = self._database.execute(
            "SELECT fingerprint, content FROM entries WHERE key = ?", [key]
        ).fetchone()
        return row and Entry(*row)

    def add_entry(self, key: str, entry: Entry) -> None:
        if self._new_file:
            self._new_file.write(checkpoints.format_entry(key, entry))


@contextmanager
def open_assessment_cache(corpus_directory: UPath | None, is_writable: bool) -> Iterator[AssessmentCache]:
    """Without `corpus_directory`, the cache is empty and stores nothing."""
    with open_database() as database, ExitStack() as stack:
        database.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, fingerprint TEXT, content BLOB)")
        new_file = None
        if corpus_directory:
            path = corpus_directory / checkpoints.DIRECTORY_NAME / FILE_NAME
            try:
                rows = ((key, *entry) for key, entry in checkpoints.iter_entry_file(path))
                database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", rows)
            except checkpoints.READ_ERRORS:
                database.execute("DELETE FROM entries")
            if is_writable:
                new_file = stack.enter_context(checkpoints.create_entry_file(path))
        yield AssessmentCache(database, new_file)
