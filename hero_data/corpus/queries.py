"""Filters, counts and samples over the rows of a corpus, in bounded memory."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from hero_data.corpus.reader import Corpus
from hero_data.errors import InputError
from hero_data.runtime.storage import compute_digest

IS_UNATTACKED = ds.field("attack").is_null()
# Partly paraphrased rows are measured separately, and never trained on.
IS_FULL_EXTENT = ds.field("extent").is_null() | (ds.field("extent") == 1)
IS_STANDARD_ROW = IS_UNATTACKED & IS_FULL_EXTENT
BATCH_SIZE = 256


def iter_batches(
    corpus: Corpus, split: str | None, columns: Sequence[str], where: ds.Expression | None = None
) -> Iterator[dict[str, list[Any]]]:
    """Yield the rows of `split`, or of all splits if it is None, as non-empty batches of `columns`."""
    dataset = corpus.rows(split)
    try:
        for batch in dataset.to_batches(
            columns=list(columns),
            filter=where,
            batch_size=BATCH_SIZE,
            batch_readahead=0,
            fragment_readahead=0,
        ):
            if batch.num_rows:
                yield batch.to_pydict()
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(
            f"{corpus.directory}: a shard of `{split or 'data'}` cannot be read ({error}). "
            "Run `hero-data verify` on the corpus."
        ) from error


def count_values(corpus: Corpus, split: str, column: str, where: ds.Expression | None = None) -> Counter[Any]:
    return Counter(value for batch in iter_batches(corpus, split, [column], where) for value in batch[column])


def build_membership_filter(column: str, values: Iterable[str | None]) -> ds.Expression:
    return ds.field(column).isin(pa.array(values, pa.string()))


def build_label_filter(labels: Iterable[str], include_attacked: bool = False) -> ds.Expression:
    row_filter = IS_FULL_EXTENT if include_attacked else IS_STANDARD_ROW
    return row_filter & build_membership_filter("label", labels)


def sample_source_ids(corpus: Corpus, split: str | None, where: ds.Expression, row_limit: int) -> list[str]:
    """Return the articles with the lowest hashes whose rows in `where` reach `row_limit`, in hash order."""
    row_counts: Counter[str] = Counter()

    def list_first_ids() -> list[str]:
        return heapq.nsmallest(row_limit, row_counts, key=compute_digest)

    for batch in iter_batches(corpus, split, ["source_id"], where):
        row_counts.update(batch["source_id"])
        if len(row_counts) > 4 * row_limit:
            row_counts = Counter({source_id: row_counts[source_id] for source_id in list_first_ids()})
    source_ids, row_count = [], 0
    for source_id in list_first_ids():
        if row_count >= row_limit:
            break
        source_ids.append(source_id)
        row_count += row_counts[source_id]
    return source_ids


def limit_filter(corpus: Corpus, split: str, where: ds.Expression, limit: int | None) -> ds.Expression:
    """Narrow `where` to complete articles that reach `limit` rows. No seed affects the selection."""
    if limit is None:
        return where
    if limit < 1:
        raise InputError(f"`limit` must be at least 1, not {limit}.")
    return where & build_membership_filter("source_id", sample_source_ids(corpus, split, where, limit))
