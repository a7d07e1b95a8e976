"""Detection of boilerplate: lines that recur across a source's articles, such as "Advertisement"."""

import hashlib
from collections.abc import Iterable

import numpy as np

from hero_data.sources.frequency import iter_frequent_rows

# A line is boilerplate if it occurs in this fraction of the articles, clamped to these two counts.
ARTICLE_FRACTION = 0.02
MIN_THRESHOLD, MAX_THRESHOLD = 3, 100


def create_line_table(articles: Iterable[list[str]]) -> np.ndarray:
    """Return a row for each distinct line of each article: its hash, its length and the article's index."""
    rows = [(_hash_line(line), len(line), i) for i, lines in enumerate(articles) for line in set(lines)]
    return np.array(rows, np.int64).reshape(-1, 3)


def find_boilerplate_hashes(tables: Iterable[np.ndarray], article_count: int) -> set[int]:
    """`tables` are results of `create_line_table`, and are iterated twice."""
    threshold = max(MIN_THRESHOLD, min(ARTICLE_FRACTION * article_count, MAX_THRESHOLD))
    frequent_hashes = _find_frequent_hashes(tables, threshold)

    def select_candidates(table: np.ndarray) -> np.ndarray:
        hashes, lengths, articles = table.T
        is_frequent = np.array([value in frequent_hashes for value in hashes.tolist()], bool)
        # An article made mostly of frequent lines is a duplicate, and deduplication needs those lines.
        is_duplicate = 2 * np.bincount(articles, lengths * is_frequent) > np.bincount(articles, lengths)
        return table[is_frequent & ~is_duplicate[articles]]

    return _find_frequent_hashes(map(select_candidates, tables), threshold)


def is_boilerplate(line: str, hashes: set[int]) -> bool:
    """Dialogue is exempt, because unrelated stories contain identical lines such as "Yes."."""
    return bool(hashes) and _hash_line(line) in hashes and not line.startswith(('"', "“", "'", "‘"))


def _hash_line(line: str) -> int:
    digest = hashlib.sha1(line.lower().encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest[:8], signed=True)


def _find_frequent_hashes(tables: Iterable[np.ndarray], min_count: float) -> set[int]:
    partitions = iter_frequent_rows((table[:, :1] for table in tables), min_count)
    return {value for rows in partitions for value in np.unique(rows).tolist()}
