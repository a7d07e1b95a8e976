"""Finds the frequent hashes of a table that does not fit in memory, by partitioning it on disk."""

from collections.abc import Iterable, Iterator

import numpy as np

from hero_data.sources.spool import Spool

CHUNK_ROW_COUNT = 2**19


def iter_frequent_rows(batches: Iterable[np.ndarray], min_count: float) -> Iterator[np.ndarray]:
    """Yield the rows of `batches` whose first column has a hash that occurs at least `min_count` times.

    All rows of one hash are in the same array.
    """
    with Spool[np.ndarray]() as chunks, Spool[np.ndarray]() as segments:
        for chunk in _merge_batches(batches):
            chunks.append(chunk)
        partition_count = len(chunks)
        for chunk in chunks:
            partitions = chunk[:, 0] % partition_count
            boundaries = np.bincount(partitions, minlength=partition_count).cumsum()[:-1]
            for segment in np.split(chunk[partitions.argsort()], boundaries):
                segments.append(segment)
        for partition in range(partition_count):
            rows = np.concatenate([segments[i] for i in range(partition, len(segments), partition_count)])
            _, groups, counts = np.unique(rows[:, 0], return_inverse=True, return_counts=True)
            yield rows[counts[groups] >= min_count]


def _merge_batches(batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    pending, row_count = [], 0
    for batch in filter(len, batches):
        pending.append(batch)
        row_count += len(batch)
        if row_count >= CHUNK_ROW_COUNT:
            yield np.concatenate(pending)
            pending, row_count = [], 0
    if pending:
        yield np.concatenate(pending)
