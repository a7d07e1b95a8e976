"""Filtered and deduplicated records of several sources. The texts are spooled, and the rest is in tables."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import NamedTuple

from hero_data.errors import InputError
from hero_data.manifest.source import Source
from hero_data.sources.article import Article, Skipped
from hero_data.sources.discovery import get_natural_sort_key
from hero_data.sources.filtering import FilterResult
from hero_data.sources.minhash import open_minhash_index
from hero_data.sources.spool import Spool

_RECORD_NUMBER = re.compile(r"(.*:)?\d+")
_SCHEMA = """
-- The records that passed filtering. `stable_id` is the original id, unless that is a record number.
CREATE TABLE candidates (
    record_index INTEGER PRIMARY KEY, source_id TEXT, source TEXT, stable_id TEXT,
    token_count INTEGER, sentence_count INTEGER, novelty INTEGER, source_index INTEGER, id_sort_key TEXT
);
CREATE TABLE signatures (record_index INTEGER PRIMARY KEY, content BLOB);
CREATE TABLE retained (source_id TEXT PRIMARY KEY, record_index INTEGER) WITHOUT ROWID;
-- `retained_index` and `similarity` are null, except for a duplicate.
CREATE TABLE skipped (record_index INTEGER PRIMARY KEY, source TEXT, retained_index INTEGER, similarity REAL);
CREATE VIEW articles AS
SELECT retained.source_id, record_index, source, stable_id, token_count, sentence_count
FROM retained JOIN candidates USING (record_index);
"""
# The first of several duplicates is retained, so the order within a file has no effect.
_SELECT_CANDIDATES = """
SELECT record_index, source_id, source FROM candidates
ORDER BY novelty, source_index, id_sort_key, source_id, record_index
"""


class Origin(NamedTuple):
    source: str
    original_id: str


type OriginLookup = Callable[[str], Origin | None]  # by source_id


class RecordPool:
    """Articles and skipped records, indexed in input order. The view `articles` has the retained ones."""

    def __init__(self, database: sqlite3.Connection, spool: Spool[tuple[Article | Skipped, str]]) -> None:
        self._database, self._spool = database, spool  # of (record, location)
        self.record_counts, self.article_counts = Counter[str](), Counter[str]()  # by source name
        database.executescript(_SCHEMA)

    def __len__(self) -> int:
        return len(self._spool)

    def __getitem__(self, index: int) -> Article | Skipped:
        record, location = self._spool[index]
        query = "SELECT retained_index, similarity FROM skipped WHERE record_index = ?"
        if isinstance(record, Skipped) or not (row := self._database.execute(query, [index]).fetchone()):
            return record
        retained_index, similarity = row
        retained, retained_location = self._spool[retained_index]
        reference = f"id {retained.original_id} of {retained.source} ({retained_location})"
        if isinstance(retained, Article) and retained.source_id == record.source_id:
            reason, detail = "duplicate", f"the same text as {reference}"
        else:
            reason, detail = "near_duplicate", f"{similarity:.0%} like {reference}"
        return Skipped(record.source, record.original_id, location, reason, detail, record.raw_text)

    def iter_skipped(self, source: Source) -> Iterator[Skipped]:
        query = "SELECT record_index FROM skipped WHERE source = ? ORDER BY record_index"
        records = (self[index] for (index,) in self._database.execute(query, [source.name]))
        return (record for record in records if isinstance(record, Skipped))

    def require_articles(self, source: Source) -> None:
        if self.article_counts[source.name]:
            return
        reason_counts = Counter(record.reason for record in self.iter_skipped(source))
        summary = ", ".join(f"{count:,} {reason}" for reason, count in reason_counts.most_common()) or "none"
        first = next(self.iter_skipped(source), None)
        example = f" The first is {first.location}: {first.detail}." if first else ""
        raise InputError(f"{source.path}: no usable article. Skipped records: {summary}.{example}")

    def add_result(self, result: FilterResult, source_index: int, find_prepared_origin: OriginLookup) -> None:
        record, assessment, execute = result.record, result.assessment, self._database.execute
        index = self._spool.append((record, result.location))
        self.record_counts[record.source] += 1
        if isinstance(record, Skipped):
            execute("INSERT INTO skipped VALUES (?, ?, NULL, NULL)", [index, record.source])
            return
        is_stable = result.has_explicit_id or not _RECORD_NUMBER.fullmatch(record.original_id)
        identity = index, record.source_id, record.source, record.original_id if is_stable else None
        sizes = assessment.token_count, assessment.sentence_count
        novelty = _rank_novelty(record, find_prepared_origin(record.source_id))
        id_sort_key = get_natural_sort_key(record.original_id) if result.has_explicit_id else ""
        row = *identity, *sizes, novelty, source_index, id_sort_key
        execute("INSERT INTO candidates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        execute("INSERT INTO signatures VALUES (?, ?)", [index, bytes.fromhex(assessment.signatures)])

    def remove_duplicates(self) -> None:
        execute = self._database.execute
        with open_minhash_index(execute("SELECT * FROM signatures")) as minhash_index:
            for index, source_id, source in execute(_SELECT_CANDIDATES):
                copy = execute("SELECT record_index, 1 FROM retained WHERE source_id = ?", [source_id])
                if matches := copy.fetchall() or minhash_index.find_neighbors(index).items():
                    nearest = max(matches, key=itemgetter(1))
                    execute("INSERT INTO skipped VALUES (?, ?, ?, ?)", [index, source, *nearest])
                else:
                    execute("INSERT INTO retained VALUES (?, ?)", [source_id, index])
                    minhash_index.insert_article(index)
                    self.article_counts[source] += 1


def _rank_novelty(article: Article, prepared_origin: Origin | None) -> int:
    """Lower for an article that was prepared before, whose responses are cached.

    An equal text from another record may have another title, and so another prompt.
    """
    if prepared_origin is None:
        return 3
    if article.source != prepared_origin.source:
        return 2
    return int(article.original_id != prepared_origin.original_id)


@contextmanager
def open_record_pool(
    database: sqlite3.Connection,
    sources: Iterable[Iterable[FilterResult]],
    find_prepared_origin: OriginLookup = lambda _: None,
) -> Iterator[RecordPool]:
    with Spool[tuple[Article | Skipped, str]]() as spool:
        pool = RecordPool(database, spool)
        for source_index, results in enumerate(sources):
            for result in results:
                pool.add_result(result, source_index, find_prepared_origin)
        pool.remove_duplicates()
        yield pool
