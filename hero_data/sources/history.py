"""The splits that earlier builds assigned. A story keeps its split when its text or its source changes."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

from upath import UPath

from hero_data.labels import SPLITS
from hero_data.manifest.schema import Manifest
from hero_data.sources.article_store import StoredArticle, iter_stored_articles
from hero_data.sources.deduplication import Origin
from hero_data.sources.markup import strip_html
from hero_data.sources.minhash import compute_signatures, open_minhash_index
from hero_data.sources.splits import compute_split_settings, fill_draws, is_drawn_assignment
from hero_data.sources.spool import Spool

_SCHEMA = """
CREATE TABLE history (
    source_id TEXT PRIMARY KEY, spool_index INTEGER, source TEXT, original_id TEXT, split TEXT, settings TEXT
) WITHOUT ROWID;
-- For each stored source, the split settings that the manifest still has.
CREATE TABLE current_settings (source TEXT, settings TEXT, UNIQUE (source, settings) ON CONFLICT IGNORE);
CREATE VIEW current_history AS SELECT * FROM history WHERE (source, settings) IN current_settings;
"""
_CLASSIFY_ARTICLES = """
INSERT INTO previous_splits
SELECT source_id, split, false FROM current_history JOIN retained USING (source_id);
CREATE TABLE new_articles AS
SELECT * FROM articles WHERE source_id NOT IN (SELECT source_id FROM previous_splits);
-- A near duplicate of an article that is still in the sources has been removed from `articles`.
CREATE TABLE absent_articles AS
SELECT spool_index FROM current_history WHERE source_id NOT IN (SELECT source_id FROM retained);
"""
# For the revisions that are not near duplicates. An id that several stories share is ignored.
_INHERIT_BY_ORIGINAL_ID = """
INSERT INTO previous_splits SELECT source_id, split, true
FROM (SELECT source, stable_id, source_id FROM new_articles GROUP BY source, stable_id HAVING count(*) = 1)
JOIN (
    SELECT source, original_id AS stable_id, split FROM current_history
    GROUP BY source, original_id HAVING min(split) = max(split)
) USING (source, stable_id)
"""
_SELECT_RANKED_SPLITS = "SELECT source_id, split FROM draws JOIN history USING (source_id) ORDER BY draw"
_SELECT_RETIRED = """
SELECT spool_index, settings FROM history
WHERE source_id NOT IN (SELECT source_id FROM splits) ORDER BY source_id
"""


class SplitHistory:
    """Every article that was prepared in a directory. It shares the database of a `SplitTable`."""

    def __init__(self, database: sqlite3.Connection, spool: Spool[StoredArticle], manifest: Manifest) -> None:
        self._database, self._spool, self._manifest = database, spool, manifest
        self.split_settings = {
            source.name: compute_split_settings(source, manifest.seed) for source in manifest.sources
        }
        database.executescript(_SCHEMA)

    def load_articles(self, corpus_directory: UPath) -> None:
        for article in iter_stored_articles(corpus_directory):
            if article.split in SPLITS:
                identity = article.source_id, self._spool.append(article), article.source, article.original_id
                row = *identity, article.split, article.split_settings
                self._database.execute("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?)", row)
        for (stored_name,) in self._database.execute("SELECT DISTINCT source FROM history").fetchall():
            self._add_current_settings(stored_name)

    def find_origin(self, source_id: str) -> Origin | None:
        query = "SELECT source, original_id FROM history WHERE source_id = ?"
        row = self._database.execute(query, [source_id]).fetchone()
        return row and Origin(*row)

    def fill_previous_splits(self) -> None:
        """Add each of `articles` that was prepared before, or is a version of one that was."""
        self._database.executescript(_CLASSIFY_ARTICLES)
        self._database.execute(_INHERIT_BY_ORIGINAL_ID)
        if self._database.execute("SELECT 1 FROM new_articles, absent_articles LIMIT 1").fetchall():
            self._inherit_by_text()

    def iter_retired_articles(self) -> Iterator[StoredArticle]:
        for index, settings in self._database.execute(_SELECT_RETIRED):
            # `metadata` may have columns that the source no longer keeps.
            yield replace(self._spool[index], split_settings=settings, metadata={})

    def _add_current_settings(self, stored_name: str) -> None:
        execute, sources = self._database.execute, self._manifest.sources
        # A source that the manifest no longer has may have been renamed.
        candidates = [source for source in sources if source.name == stored_name] or sources
        # Version 0.1 stored no settings. They are the current ones if those give the same splits.
        inferred_settings, seed = "unknown", self._manifest.seed
        query = "SELECT source_id FROM history WHERE source = ? AND settings = ''"
        fill_draws(self._database, seed, "split", execute(query, [stored_name]))
        for source in candidates:
            settings = self.split_settings[source.name]
            execute("INSERT INTO current_settings VALUES (?, ?)", [stored_name, settings])
            if is_drawn_assignment(source, seed, execute(_SELECT_RANKED_SPLITS)):
                inferred_settings = settings
        statement = "UPDATE history SET settings = ? WHERE source = ? AND settings = ''"
        execute(statement, [inferred_settings, stored_name])

    def _inherit_by_text(self) -> None:
        """In the MinHash index, an absent article has the complement of its spool index as its key."""
        execute, absent_query = self._database.execute, "SELECT spool_index FROM absent_articles"
        absent_articles = ((~index, self._spool[index]) for (index,) in execute(absent_query))
        signatures = chain(
            (
                (key, compute_signatures([strip_html(item.raw_text), item.text]))
                for key, item in absent_articles
            ),
            execute("SELECT record_index, content FROM new_articles JOIN signatures USING (record_index)"),
        )
        with open_minhash_index(signatures) as minhash_index:
            for (index,) in execute(absent_query):
                minhash_index.insert_article(~index)
            for source_id, index in execute("SELECT source_id, record_index FROM new_articles"):
                if neighbors := minhash_index.find_neighbors(index):
                    split = self._spool[~max(neighbors, key=neighbors.__getitem__)].split
                    execute("INSERT OR REPLACE INTO previous_splits VALUES (?, ?, true)", [source_id, split])


@contextmanager
def open_split_history(
    database: sqlite3.Connection, corpus_directory: UPath, manifest: Manifest
) -> Iterator[SplitHistory]:
    with Spool[StoredArticle]() as spool:
        history = SplitHistory(database, spool, manifest)
        history.load_articles(corpus_directory)
        yield history
