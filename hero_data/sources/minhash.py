"""Near-duplicate detection with MinHash over word 5-grams.

rensa computes the signatures. Its LSH index is in memory, and compares all texts that have a band in common,
which is quadratic when thousands of articles use one template. This one is on disk, with bounded buckets.
"""

import sqlite3
import string
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched

import numpy as np
from rensa import RMinHash

from hero_data.sources.database import open_database
from hero_data.sources.frequency import iter_frequent_rows

MIN_SIMILARITY = 0.6
SHINGLE_SIZE = 5
SIGNATURE_SIZE = 128
# 32 bands of 4 values recall 98.8% of the pairs at `MIN_SIMILARITY`, and 99.98% of those at 0.7.
BAND_COUNT = 32
# A larger bucket comes from a template. True duplicates also collide in other bands.
MAX_BUCKET_SIZE = 16
BATCH_SIZE = 1024

_PUNCTUATION = string.punctuation.encode()
_BAND_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=SIGNATURE_SIZE) | 1
_SCHEMA = """
CREATE TABLE signatures (key INTEGER PRIMARY KEY, content BLOB);
-- Only the buckets that several articles have.
CREATE TABLE collisions (bucket INTEGER, key INTEGER);
CREATE TABLE members (bucket INTEGER, key INTEGER, PRIMARY KEY (bucket, key)) WITHOUT ROWID;
"""
_SELECT_CANDIDATES = """
SELECT key, content FROM signatures
WHERE key IN (SELECT members.key FROM collisions JOIN members USING (bucket) WHERE collisions.key = ?)
ORDER BY key
"""
_INSERT_MEMBERS = f"""
INSERT OR IGNORE INTO members SELECT bucket, key FROM collisions
WHERE key = ? AND (SELECT count(*) FROM members WHERE members.bucket = collisions.bucket) < {MAX_BUCKET_SIZE}
"""


class MinHashIndex:
    """Knows a fixed set of articles, each with an integer key. A search finds only the inserted ones."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def insert_article(self, key: int) -> None:
        self._database.execute(_INSERT_MEMBERS, [key])

    def find_neighbors(self, key: int) -> dict[int, float]:
        """Return the similarity of each near duplicate, in the order of their keys."""
        if not (candidates := self._database.execute(_SELECT_CANDIDATES, [key]).fetchall()):
            return {}
        query = self._database.execute("SELECT key, content FROM signatures WHERE key = ?", [key])
        (keys, signatures), (_, query_signatures) = _decode_signatures(candidates), _decode_signatures(query)
        similarities = (signatures[:, None] == query_signatures).mean(axis=2).max(axis=1)
        is_similar = similarities >= MIN_SIMILARITY
        # Of an article's signatures, the most similar is the last.
        return dict(sorted(zip(keys[is_similar].tolist(), similarities[is_similar].tolist(), strict=True)))


@contextmanager
def open_minhash_index(articles: Iterable[tuple[int, bytes]]) -> Iterator[MinHashIndex]:
    """`articles` has the key of each article, and the result of `compute_signatures`."""
    with open_database() as database:
        database.executescript(_SCHEMA)
        database.executemany("INSERT INTO signatures VALUES (?, ?)", articles)
        batches = batched(database.execute("SELECT key, content FROM signatures"), BATCH_SIZE, strict=False)
        for rows in iter_frequent_rows(map(_compute_buckets, batches), 2):
            database.executemany("INSERT INTO collisions VALUES (?, ?)", map(np.ndarray.tolist, rows))
        database.execute("CREATE INDEX collisions_by_key ON collisions (key, bucket)")
        yield MinHashIndex(database)


def compute_signatures(texts: Iterable[str]) -> bytes:
    """Return the signatures of the distinct `texts`, which are versions of one article."""
    values = array("I")
    for text in dict.fromkeys(texts):
        minhash = RMinHash(SIGNATURE_SIZE, 0)
        minhash.update(_compute_shingles(text))
        values.extend(minhash.digest())
    return values.tobytes()


def _compute_shingles(text: str) -> list[bytes]:
    """Return the word n-grams of `text`, ignoring case, punctuation and whitespace."""
    for character in "‘’“”–—…":
        text = text.replace(character, "")
    words = text.lower().encode().translate(None, _PUNCTUATION).split()
    ngrams = zip(*(words[start:] for start in range(SHINGLE_SIZE)), strict=False)
    return list(map(b" ".join, ngrams)) or [b" ".join(words)]


def _decode_signatures(articles: Iterable[tuple[int, bytes]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the key and the values of each signature."""
    keys, contents = zip(*articles, strict=True)
    signatures = np.frombuffer(b"".join(contents), np.uint32).reshape(-1, SIGNATURE_SIZE)
    return np.repeat(keys, [len(content) // signatures[0].nbytes for content in contents]), signatures


def _compute_buckets(articles: Iterable[tuple[int, bytes]]) -> np.ndarray:
    """Return a row for each band of each signature: the hash of its values, and the article's key."""
    keys, signatures = _decode_signatures(articles)
    buckets = (signatures * _BAND_MULTIPLIERS).reshape(len(keys), BAND_COUNT, -1).sum(axis=2)
    # The versions of one article must not count as a collision.
    is_new = np.ones_like(buckets, bool)
    is_new[1:] = (buckets[1:] != buckets[:-1]) | (keys[1:] != keys[:-1])[:, None]
    return np.column_stack([buckets[is_new], keys[is_new.nonzero()[0]]])
