"""Deterministic split assignment and sampling, as a function of `source_id`, the seed and earlier splits."""

import hashlib
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import orjson

from hero_data.errors import InputError
from hero_data.labels import Split
from hero_data.manifest.source import Source
from hero_data.runtime.storage import compute_digest

log = logging.getLogger(__name__)

# `test` is assigned first, so that increasing `train` does not change the test split.
_ASSIGNMENT_ORDER: tuple[Split, ...] = ("test", "validation", "train")
_SAMPLING_ORDER: tuple[Split, ...] = ("train", "test", "validation")
_SCHEMA = """
-- `is_inherited` is true if the split is that of another version of the article.
CREATE TABLE previous_splits (source_id TEXT PRIMARY KEY, split TEXT, is_inherited INTEGER) WITHOUT ROWID;
CREATE TABLE splits (source_id TEXT PRIMARY KEY, split TEXT) WITHOUT ROWID;
CREATE TABLE draws (source_id TEXT, draw REAL);
"""
_SELECT_PREVIOUS_SPLITS = """
SELECT source_id, split FROM articles LEFT JOIN previous_splits USING (source_id) WHERE source = ?
"""
_INSERT_BY_COUNT = """
INSERT INTO splits SELECT source_id, :split FROM draws LEFT JOIN previous_splits USING (source_id)
WHERE coalesce(split, :split) = :split AND source_id NOT IN (SELECT source_id FROM splits)
ORDER BY is_inherited NULLS LAST, draw LIMIT :count
"""
_SELECT_FIRST_OF_GROUPS = """
SELECT source, split, source_id, min(draw)
FROM draws JOIN splits USING (source_id) JOIN articles USING (source_id) GROUP BY source, split
"""
_DELETE_PAST_LIMIT = """
DELETE FROM splits WHERE source_id NOT IN (
    SELECT source_id FROM draws ORDER BY source_id NOT IN (SELECT value FROM json_each(?)), draw LIMIT ?
)
"""


class SplitTable:
    """Selects from the `articles` of a `RecordPool` in the same database, into the table `splits`."""

    def __init__(self, database: sqlite3.Connection, seed: int) -> None:
        self._database, self._seed = database, seed
        database.executescript(_SCHEMA)

    def get_split(self, source_id: str) -> Split | None:
        row = self._database.execute("SELECT split FROM splits WHERE source_id = ?", [source_id]).fetchone()
        return row and row[0]

    def assign_splits(self, source: Source, article_count: int) -> None:
        """Select the articles of `source` by its fractions or counts. `article_count` are usable.

        An article in `previous_splits` gets that split, or is not selected if the split's count is reached.
        """
        articles = self._database.execute(_SELECT_PREVIOUS_SPLITS, [source.name])
        if not source.has_counts:
            rows = ((key, split or draw_split(source, self._seed, key)) for key, split in articles)
            self._database.executemany("INSERT INTO splits VALUES (?, ?)", rows)
            return
        if (requested_count := sum(source.splits.values())) > article_count:
            raise InputError(
                f"{source.path}: `splits` of `{source.name}` requests {requested_count:,} articles, but only "
                f"{article_count:,} are usable. Reduce the counts or use fractions; `hero-data read` prints "
                "why records are skipped."
            )
        if requested_count == 1:
            log.warning("%s: `splits` selects 1 article. Use the fraction 1.0 to select all.", source.name)
        fill_draws(self._database, self._seed, "split", articles)
        for split in _ASSIGNMENT_ORDER:
            count = int(source.splits.get(split, 0))
            parameters = {"split": split, "count": count}
            if (selected_count := self._database.execute(_INSERT_BY_COUNT, parameters).rowcount) < count:
                raise InputError(
                    f"{source.path}: `splits` of `{source.name}` requests {count:,} {split} articles, but "
                    f"only {selected_count:,} have no other split in the output directory. Reduce the count, "
                    "or remove `articles/` from that directory to assign every split again."
                )

    def apply_limit(self, limit: int) -> None:
        """Retain `limit` articles that cover as many sources and splits as possible.

        The sample for a smaller `limit` is a subset of the sample for a larger one.
        """
        fill_draws(
            self._database, self._seed, "limit", self._database.execute("SELECT source_id FROM splits")
        )
        rows = self._database.execute(_SELECT_FIRST_OF_GROUPS)
        first_ids = {(source, split): source_id for source, split, source_id, _ in rows}
        preferred_ids = [first_ids[group] for group in _rank_groups(first_ids)[:limit]]
        self._database.execute(_DELETE_PAST_LIMIT, [orjson.dumps(preferred_ids).decode(), min(limit, 2**62)])


def fill_draws(database: sqlite3.Connection, seed: int, purpose: str, rows: Iterable[Sequence[str]]) -> None:
    """Replace the table `draws` with a random number for each of `rows`, which start with a `source_id`."""
    # An SQL function would be simpler, but SQLite discards a KeyboardInterrupt that it raises.
    database.execute("DELETE FROM draws")
    draws = ((row[0], _draw_uniform(seed, purpose, row[0])) for row in rows)
    database.executemany("INSERT INTO draws VALUES (?, ?)", draws)


def draw_split(source: Source, seed: int, source_id: str) -> Split:
    """Return the split of a new article. `source.splits` has fractions."""
    sizes = {split: size for split in _ASSIGNMENT_ORDER if (size := source.splits.get(split))}
    bounds, draw = (
        zip(sizes, accumulate(sizes.values()), strict=True),
        _draw_uniform(seed, "split", source_id),
    )
    return next((split for split, bound in bounds if draw < bound), list(sizes)[-1])


def compute_split_settings(source: Source, seed: int) -> str:
    """Return a hash of the settings whose modification assigns every split of `source` again."""
    fractions = {split: float(size) for split, size in source.splits.items() if size}
    return compute_digest(seed, None if source.has_counts else fractions)[:16]


def is_drawn_assignment(source: Source, seed: int, ranked_splits: Iterable[tuple[str, Split]]) -> bool:
    """Return whether `assign_splits` could have given each `source_id` its split, without previous ones.

    `ranked_splits` is in the order of the draws for the purpose `split`.
    """
    if not source.has_counts:
        return all(draw_split(source, seed, source_id) == split for source_id, split in ranked_splits)
    ranks = (_ASSIGNMENT_ORDER.index(split) for _, split in ranked_splits)
    return all(rank <= next_rank for rank, next_rank in pairwise(ranks))


def _rank_groups(groups: Iterable[tuple[str, Split]]) -> list[tuple[str, Split]]:
    """Order the (source name, split) pairs so that each prefix covers the most sources and splits."""
    remaining, ranked = set(groups), []
    split_counts = Counter(source for source, _ in remaining)
    covered_sources, covered_splits = set[str](), set[str]()

    def get_priority(group: tuple[str, Split]) -> tuple[int, bool, int, int, str]:
        source, split = group
        overlap = (source in covered_sources) + (split in covered_splits)
        return overlap, source in covered_sources, split_counts[source], _SAMPLING_ORDER.index(split), source

    while remaining:
        ranked.append(group := min(remaining, key=get_priority))
        remaining.remove(group)
        covered_sources.add(group[0])
        covered_splits.add(group[1])
    return ranked


def _draw_uniform(seed: int, purpose: str, source_id: str) -> float:
    """Return a pseudo-random number in [0, 1]."""
    return int.from_bytes(hashlib.sha256(f"{purpose} {seed} {source_id}".encode()).digest()[:8]) / 2**64
